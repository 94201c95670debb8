import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { LIMITS } from '../../src/extension/protocol/limits.ts';
import { runOnce } from '../../src/extension/system/runOnce.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

describe('Limits and hostile input', () => {
  const t = useSandbox();
  const past = (limit: number) => 'x'.repeat(limit + 1);

  it('refuse what is past a limit with that limit, and keep the newest of long results', async () => {
    const file = new ClaudeFile(t.sandbox.project);
    for (let turn = 0; turn < 120; turn++) file.turn(`Prompt ${turn}`, 'common '.repeat(100));
    file.save(t.sandbox);
    const client = await t.connect();
    const page = await client.openId(file.sessionId);
    const [messageId, readme] = [page.messages[0]!.id, t.inProject('README.md')];
    const image = { mediaType: 'image/png', data: 'AAAA' };
    const large = t.sandbox.write(t.inProject('large'), past(LIMITS.commentedFileBytes));
    const review = { agent: 'codex', workdir: t.sandbox.project, scope: { type: 'file', path: large } } as const;
    for (const [refused, cause] of [
      [() => page.act('send', { text: '', images: Array(11).fill(image) }), /10 images at most/],
      [() => page.act('rename', { title: past(LIMITS.titleCharacters) }), /200 characters at most/],
      [() => page.act('createMarker', { kind: 'bug', messageId, name: past(LIMITS.markerNameCharacters) }), /200/],
      [() => client.hub.addThread(readme, 'a', { line: 1, endLine: 1 }, past(LIMITS.commentCharacters)), /20,000/],
      [() => client.hub.startReview(review), /larger than 4 MB/],
    ] as const)
      await assert.rejects(refused, cause);

    const { found, more } = await page.act('find', { query: 'common', page: 'a' });
    assert.deepEqual([found.length, more, found.at(-1)!.id], [100, true, page.messages.at(-1)!.id]);
    await assert.rejects(client.hub.search('c'.repeat(2001)), /2,000 characters at most/);
    await assert.rejects(client.hub.search(`${'common '.repeat(16)}absent`), /16 words or phrases at most/);
    await assert.rejects(client.hub.search(`"${'common '.repeat(65)}"`), /64 words at most/);
    await assert.rejects(
      client.hub.act(page.key, 'setPurpose', { purpose: 'p'.repeat(201) }),
      /200 characters at most/,
    );
    await eventually(async () => {
      const { hits } = await client.hub.search('common '.repeat(16));
      assert.deepEqual([hits.length, hits[0]!.messageId], [100, page.messages.at(-1)!.id]);
    });

    await page.send('@gate held');
    await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
    for (let prompt = 0; prompt < LIMITS.queuedPrompts; prompt++) await page.send(`Queued ${prompt}`);
    await assert.rejects(page.send('One more'), /100 prompts at most/);
  });

  it('give the start of a huge output, and refuse a page of too many messages', async () => {
    const file = new ClaudeFile(t.sandbox.project).turn('Prompt');
    const id = file.tool('Bash', { command: 'yes' }, '', { stdout: 'x', persistedOutputPath: '/elsewhere/out.txt' });
    const blocks = Array.from({ length: LIMITS.messagesPerPage }, () => ({ type: 'text', text: 'x' }));
    file.node({ type: 'assistant', message: { id: 'many', content: blocks } });
    t.sandbox.write(file.save(t.sandbox).replace(/\.jsonl$/, '/tool-results/out.txt'), past(LIMITS.outputBytes));
    const client = await t.connect();
    const { key } = await client.row(file.sessionId);
    const { output } = (await client.hub.act(key, 'message', { id })) as { output: string };
    assert.match(output.slice(LIMITS.outputBytes), /^\n… The rest is in .*out\.txt$/);
    await assert.rejects(client.hub.messages(key, { from: 0, count: 200_000 }), /100,000 messages at most/);
  });

  it('pass no prompt through a shell or a command line', async () => {
    const prompt = `"; touch ran; $(touch ran) \`touch ran\` ' & echo %PATH% > ran`;
    const client = await t.connect();
    for (const agent of AGENTS) await (await client.blank(agent)).turn(prompt);
    assert.deepEqual(t.sandbox.script.prompts, [prompt, prompt]);
    assert.ok(t.sandbox.processes().every(({ command }) => !command.includes('touch')));

    const inTerminal = (deadline: number) => {
      const { shellPath, shellArgs } = runOnce('printf', ['%s', prompt], deadline);
      return execFileSync(shellPath, shellArgs, { cwd: t.sandbox.project, env: t.sandbox.env, encoding: 'utf8' });
    };
    assert.deepEqual([inTerminal(Date.now() + 60_000), inTerminal(Date.now() - 5000)], [prompt, '']);
    assert.ok(!fs.existsSync(t.inProject('ran')));
  });

  it('refuse changes on a full disk with the cause, and go on once there is room', async () => {
    t.expectsFaults = true;
    const file = new ClaudeFile(t.sandbox.project).turn('Earlier');
    file.save(t.sandbox);
    const client = await t.connect();
    const page = await client.openId(file.sessionId);
    const marker = { kind: 'bug', messageId: page.messages[0]!.id };
    await page.act('createMarker', { ...marker, name: 'Before' });
    await page.act('saveDraft', { text: 'Typed' });
    // Past this size, the system fails each write to a file.
    const allow = (bytes: string) => execFileSync('prlimit', [`--pid=${client.link.pid}`, `--fsize=${bytes}:`]);
    allow('1');
    await assert.rejects(
      page.act('createMarker', { ...marker, name: 'During' }),
      /could not save.*Nothing was changed/,
    );
    await assert.rejects(page.send('Typed'), /could not save/);
    const unlisted = new ClaudeFile(t.sandbox.project).turn('Meanwhile');
    unlisted.save(t.sandbox);
    await client.hub.checkAgain().catch(() => {});
    assert.deepEqual([page.fields.draftText, page.fields.queue, t.sandbox.script.prompts], ['Typed', [], []]);
    allow('unlimited');
    await page.turn('Typed');
    await until(async () => (await client.hub.search('meanwhile')).hits.length, 'the session that came meanwhile');
    assert.deepEqual(
      page.fields.markers.map(({ name }) => name),
      ['Before'],
    );
  });
});
