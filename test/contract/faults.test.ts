import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { PROGRAMS } from '../support/sandbox.ts';
import { until } from '../support/until.ts';

describe('Faults', () => {
  const t = useSandbox();
  const storage = (name: string) => path.join(t.sandbox.root, 'storage', name);

  it('refuse to start on a database that cannot be written, and leave it as it is', async () => {
    t.expectsFaults = true;
    await (await t.connect()).stopHub();
    const bytes = fs.readFileSync(storage('muster.db'));
    // SQLite takes a file with a later write version as read-only, whoever the user is.
    fs.writeFileSync(storage('muster.db'), bytes.fill(3, 18, 19));
    await assert.rejects(t.connect(), /muster\.db.*readonly/);
    assert.deepEqual(fs.readFileSync(storage('muster.db')), bytes);
  });

  it('end a turn with the cause when an untried agent version speaks another protocol', async () => {
    for (const agent of AGENTS) {
      const program = t.sandbox.write(`bin/future-${agent}`, '#!/bin/sh\necho "error: unknown option" >&2; exit 2\n');
      fs.chmodSync(program, 0o755);
      const page = await (await t.connect({ settings: { paths: { [agent]: program } } })).blank(agent);
      await page.send('Kept');
      await page.until(
        () =>
          /exited with code 2: error: unknown option/.test(page.fields.problem?.text ?? '') &&
          page.fields.queue[0]?.text === 'Kept',
      );
    }
  });

  it('are named by Check Setup, each with its remedy', async () => {
    const { ANTHROPIC_API_KEY: _, ...env } = t.sandbox.env;
    const client = await t.connect({ env, settings: { acpAgents: { gone: { command: 'nowhere' } }, hosts: ['-x'] } });
    const checks = new Map((await client.hub.checkSetup()).map((check) => [check.subject, check]));
    assert.ok(
      checks
        .get('Codex')!
        .facts.includes(
          `Version: ${execFileSync(path.join(t.sandbox.root, 'bin/codex'), ['--version'], { env, encoding: 'utf8', stdio: 'pipe' }).trim()}`,
        ),
    );
    assert.deepEqual(await client.hub.agentsNotFound(), ['gone', 'gemini', 'copilot', 'opencode']);
    assert.match(checks.get('OpenCode')!.facts.join(), /npm install -g opencode-ai/);
    const problems = Object.fromEntries(
      [...checks].flatMap(([subject, { problem }]) =>
        problem ? [[subject, /log in|login|Install it|not a host name/i.test(problem)]] : [],
      ),
    );
    assert.deepEqual(problems, { 'Claude Code': true, gone: true, 'Host -x': true });
  });

  it('say how to get git and an agent, and a session runs without git', async () => {
    const bin = t.sandbox.folder('bare');
    fs.symlinkSync(PROGRAMS.claude, path.join(bin, 'claude'));
    const client = await t.connect({ env: { ...t.sandbox.env, PATH: bin } });
    const problems = (await client.hub.checkSetup()).flatMap(({ problem }) => problem ?? []);
    assert.equal(problems.length, 2);
    assert.match(problems.join('\n'), /npm install -g @openai\/codex.*\n.*git-scm\.com/);
    await (await client.blank('claude')).turn('Hello');
    const options = { agent: 'claude', workdir: t.sandbox.project, prompt: 'Hi', worktree: true };
    await assert.rejects(client.hub.createSession(options, {}), /Git was not found.*git-scm\.com/);
  });

  it('cost no draft or thread when the database is damaged', async () => {
    const client = await t.connect();
    const page = await client.blank('claude');
    await page.act('saveDraft', { text: 'A draft' });
    await client.hub.addThread(t.inProject('README.md'), 'text\n', { line: 1, endLine: 1 }, 'A comment');
    await client.stopHub();
    fs.writeFileSync(storage('muster.db'), fs.readFileSync(storage('muster.db')).fill(7, 100));
    const next = await t.connect();
    assert.match(next.notices[0]!, /damaged.* Its copy of/);
    assert.deepEqual(
      [(await next.open(page.key)).fields.draftText, (await next.hub.allThreads())[0]!.comments[0]!.body],
      ['A draft', 'A comment'],
    );
  });

  it('cost nothing that the copy has when the write-ahead log is lost', async () => {
    const client = await t.connect();
    const page = await client.blank('claude');
    await page.act('saveDraft', { text: 'A draft' });
    await until(() => fs.readFileSync(storage('muster.db.copy')).includes('A draft'));
    await client.stopHub('SIGKILL');
    fs.rmSync(storage('muster.db-wal'));
    assert.equal((await (await t.connect()).open(page.key)).fields.draftText, 'A draft');
  });

  it('delete an old blank session, unless it has a draft', async () => {
    const client = await t.connect();
    const [empty, drafted] = [await client.blank('claude'), await client.blank('claude')];
    await drafted.act('saveDraft', { text: 'A draft' });
    await client.stopHub();
    const db = new DatabaseSync(storage('muster.db'));
    db.exec("UPDATE sessions SET value = json_set(value, '$.createdAt', 1)");
    db.close();
    const { rows } = await t.connect();
    assert.deepEqual([rows.has(empty.key), rows.has(drafted.key)], [false, true]);
  });

  it('open what format 1 stored, whole', async () => {
    const db = new DatabaseSync(t.sandbox.write('storage/muster.db', ''));
    db.exec(fs.readFileSync('test/fixtures/format-1.sql', 'utf8'));
    db.close();
    const client = await t.connect();
    const page = await client.open([...client.rows.values()].find(({ title }) => title === 'Stored')!.key);
    const { session, markers, cards, draftText, queue } = page.fields;
    assert.deepEqual(
      [session.purpose, session.pinned, draftText, queue.map(({ text }) => text)],
      ['A purpose', true, 'A draft', ['Queued']],
    );
    assert.deepEqual(
      [markers.map(({ name, body }) => [name, body]), cards.map(({ target }) => target?.title)],
      [[['A marker', 'Its note']], ['Other']],
    );
    assert.deepEqual(
      (await client.hub.allThreads()).map(({ quote, comments }) => [quote, comments[0]!.body]),
      [['two', 'A comment']],
    );
    const [[, end] = [0, 0]] = await client.hub.watched();
    assert.equal((await client.past(end))!.length, 2);
    assert.equal(await client.hub.syncRecords(fs.readFileSync('test/fixtures/format-1.globalState', 'utf8')), null);
  });
});
