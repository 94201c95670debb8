import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { inTerminal } from '../support/terminal.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { until } from '../support/until.ts';

describe("Changes in an agent's folder", () => {
  const t = useSandbox();

  it('reach live sessions with no file watch left, which is reported', async () => {
    // The limit belongs to a new user namespace, and so binds only the hub and its children.
    const limited = `unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_inotify_watches && exec "$@"' sh`;
    assert.equal(spawnSync('sh', ['-c', `${limited} true`]).status, 0, 'This test needs user namespaces.');
    const runtime = t.sandbox.write('bin/limited', `#!/bin/sh\nexec ${limited} '${process.execPath}' "$@"\n`);
    fs.chmodSync(runtime, 0o755);
    t.sandbox.trustInAgents(t.sandbox.project);
    const client = await t.connect({ runtime });
    await until(() => client.coverage.some(({ problems }) => /no file watches left/.test(problems[0])));
    const soon = 10_000;
    for (const agent of AGENTS) {
      const page = await client.blank(agent);
      for (const [turn, text] of ['One', 'Two'].entries()) {
        await page.send(text);
        await page.until(() => page.fields.extent?.total === 2 * (turn + 1), soon);
      }
    }
    const { terminal, page } = await inTerminal(client, 'claude');
    await terminal.type('@ask-run touch x');
    await page.until(
      () => page.session.wait?.reason === 'approval' && page.lines.at(-1)!.startsWith('tool: touch x'),
      soon,
    );
  });

  it('are noticed when a transcript is rewritten at the same size, or deleted alone or with its folder', async () => {
    const files = [t.sandbox.project, t.sandbox.project, t.sandbox.folder('home/other')].map((folder) =>
      new ClaudeFile(folder).turn('Hello', 'The word is alpha').turn('Go on', 'x'.repeat(1000)),
    );
    const paths = files.map((file) => file.save(t.sandbox));
    const client = await t.connect();
    const page = await client.openId(files[0].sessionId);
    await until(async () => (await client.hub.search('alpha')).hits.length === 3);
    fs.writeFileSync(paths[0], files[0].text.replace('alpha', 'omega'), { flag: 'r+' });
    await page.until(() => page.lines[1] === 'assistant: The word is omega', 5000);
    await until(async () => (await client.hub.search('omega')).hits.length === 1);

    fs.rmSync(paths[1]);
    fs.renameSync(path.dirname(paths[2]), path.join(t.sandbox.root, 'trash'));
    for (const { sessionId } of files.slice(1))
      await until(async () => (await client.row(sessionId)).missing, 'its loss', 5000);
  });

  it('are reported when Codex goes on writing to a file that was replaced, and its turn stays in sight', async () => {
    const page = await (await t.connect()).blank('codex');
    await page.turn('Saved');
    const [file] = fs.globSync(`${t.sandbox.codexHome}/sessions/**/*.jsonl`);
    await until(() => fs.readFileSync(file, 'utf8').includes('task_complete'));
    fs.copyFileSync(file, `${file}.new`);
    fs.renameSync(`${file}.new`, file);
    await page.client.hub.checkAgain();
    await page.send('Unsaved');
    await page.until(() => /saved nothing of this turn/.test(page.fields.problem?.text));
    assert.equal(page.lines.at(-1), 'assistant: Echo: Unsaved');
  });

  it('are reported when the transcript is deleted in mid-turn, also with another turn right behind', async () => {
    const page = await (await t.connect()).blank('codex');
    await page.hold('deleted');
    await page.send('Behind');
    for (const file of fs.globSync(`${t.sandbox.codexHome}/sessions/**/*.jsonl`)) fs.rmSync(file);
    t.sandbox.script.gate('deleted').end();
    await page.until(() => /saved nothing of this turn/.test(page.fields.problem?.text));
    assert.equal(page.lines.at(-1), 'assistant: Echo: Behind');
  });

  it('are noticed after the whole folder was replaced, with Check Again or without', async () => {
    const file = new ClaudeFile(t.sandbox.project).turn('Before');
    file.save(t.sandbox);
    const client = await t.connect();
    const page = await client.openId(file.sessionId);
    for (const checks of [true, false]) {
      const aside = `${t.sandbox.claudeHome}-${checks}`;
      fs.renameSync(t.sandbox.claudeHome, aside);
      fs.cpSync(aside, t.sandbox.claudeHome, { recursive: true, preserveTimestamps: true });
      if (checks) await client.hub.checkAgain();
      file.turn(`After ${checks}`).save(t.sandbox);
      await page.until(() => page.lines.at(-1) === `assistant: Reply to After ${checks}`, checks ? 3000 : 20_000);
    }
  });
});
