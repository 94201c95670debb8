import assert from 'node:assert/strict';
import fs from 'node:fs';
import zlib from 'node:zlib';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { ClaudeFile, CodexFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

describe('Markers', () => {
  const t = useSandbox();

  async function saved(file = new ClaudeFile(t.sandbox.project).turn('one').turn('two'), options = {}) {
    const at = file.save(t.sandbox);
    const page = await (await t.connect(options)).openId(file.sessionId);
    const mark = (index: number, fields = {}) =>
      page.act('createMarker', { kind: 'checkpoint', messageId: page.messages[index]!.id, ...fields });
    return { file, at, page, mark };
  }

  for (const agent of AGENTS) {
    it(`never reach ${agent}'s transcript, model or prompt history, and do not stir the session`, async () => {
      const page = await (await t.connect()).blank(agent);
      await page.turn('One');
      await page.client.hub.act(page.key, 'go', { verb: 'close' });
      await page.client.hub.checkAgain();
      const before = page.client.rows.get(page.key)!;
      await page.send('/marker bug SECRET-NAME');
      await page.until(() => page.session.markers === 1);
      assert.deepEqual(
        [
          page.session.updatedAt,
          page.session.process.value,
          page.messages.length,
          await page.act('earlierPrompt', { back: 0 }),
        ],
        [before.updatedAt, 'stopped', 2, 'One'],
      );
      await page.turn('Two');
      const written = fs
        .globSync(`${t.sandbox.home}/.{claude,codex}/**/*.jsonl`)
        .map((file) => fs.readFileSync(file, 'utf8'));
      assert.deepEqual(
        [
          written.length > 0,
          [...written, ...t.sandbox.script.requests].some((text) => text.includes('SECRET-NAME')),
          page.fields.markers[0]!.position,
        ],
        [true, false, 1],
      );
    });

    it(`follow a streaming message of ${agent} to its finished form`, async () => {
      const page = await (await t.connect()).blank(agent);
      await page.send('@gate stream');
      const streaming = await page.until(() => page.messages.find((message) => message.streaming));
      await page.act('createMarker', { kind: 'checkpoint', messageId: streaming.id });
      await page.act('createMarker', { kind: 'question', messageId: page.messages[0]!.id });
      t.sandbox.script.gate('stream').end();
      await page.settles('assistant: Holding. Released.');
      await page.client.stopHub();
      const again = await (await t.connect()).open(page.key);
      assert.deepEqual(
        again.fields.markers.map(({ messageId, position }) => [messageId, position]),
        again.messages.map(({ id }, index) => [id, index]),
      );
    });

    it(`can be added by ${agent}, without asking`, async () => {
      const page = await (await t.connect()).blank(agent);
      await page.turn(
        '@tool mcp__muster.add_marker {"kind":"decision","name":"Chosen","body":"Why"} ;; @tool mcp__muster.add_marker {"kind":"bug","name":" "}',
      );
      assert.deepEqual(
        page.fields.markers.map(({ name, body, createdBy, position }) => [name, body, createdBy, position]),
        [['Chosen', 'Why', 'agent', 1]],
      );
      assert.match(page.messages[2].output, /needs a name/);
    });
  }

  it('lose none of 100 changes from each of two windows, even if the hub is killed on the last acknowledgement', async () => {
    const { page, file } = await saved();
    const pages = [page, await (await t.connect()).open(page.key)];
    const messageId = page.messages[0]!.id;
    await Promise.all(
      pages.flatMap((each, window) =>
        Array.from({ length: 40 }, async (_, index) => {
          const { id } = await each.act('createMarker', { kind: 'bug', messageId });
          await each.act('updateMarker', { id, patch: { name: `${window}-${index}` } });
          if (index % 2) await each.act('deleteMarker', { id });
        }),
      ),
    );
    for (const each of pages)
      await each.until(
        () => each.fields.markers.length === 40 && each.fields.markers.every(({ name }) => /^\d-/.test(name)),
      );
    const revisions = page.updates.flatMap((update) => update.delta?.fields?.revision ?? []);
    assert.deepEqual([revisions.length > 0, revisions], [true, revisions.toSorted((a, b) => a - b)]);
    await page.act('createMarker', { kind: 'bug', name: 'Last', messageId });
    await page.client.stopHub('SIGKILL');
    const names = (await (await t.connect()).openId(file.sessionId)).fields.markers.map(({ name }) => name);
    assert.deepEqual(
      names.toSorted(),
      [
        ...[0, 1].flatMap((window) => Array.from({ length: 20 }, (_, index) => `${window}-${index * 2}`)),
        'Last',
      ].toSorted(),
    );
  });

  it('refuse bad input with its cause, and change nothing', async () => {
    const { page, mark } = await saved();
    const marker = await mark(1);
    await assert.rejects(mark(0, { messageId: 'nope' }), /no message "nope"/);
    await assert.rejects(mark(0, { kind: 'note' }), /"note" is not a kind/);
    await assert.rejects(mark(0, { kind: 'custom' }), /needs a name/);
    await assert.rejects(mark(2, { endMessageId: page.messages[1]!.id }), /cannot end before it starts/);
    await assert.rejects(mark(0, { body: 'x'.repeat(10_001) }), /the limit is 10,000/);
    await assert.rejects(
      page.act('updateMarker', { id: marker.id, patch: { name: 'New', color: 'url(x)' } }),
      /not a colour/,
    );
    await assert.rejects(page.act('deleteMarker', { id: 'nope' }), /no marker "nope"/);
    assert.deepEqual(await page.client.hub.markers(page.key), [{ ...marker, position: 1 }]);
  });

  it('can be undeleted, and stay unresolved and off other messages when theirs is rewound away', async () => {
    const { file, page, mark } = await saved();
    const marker = await mark(3, { color: 'red' });
    await page.act('deleteMarker', { id: marker.id });
    await page.act('restoreMarker', { id: marker.id });
    file.leaf = page.messages[1]!.id;
    file.turn('other').save(t.sandbox);
    await page.until(() => page.lines[2] === 'user: other');
    assert.deepEqual(page.fields.markers, [{ ...marker, position: null }]);
  });

  it('load an unknown kind as custom, and keep what was stored', async () => {
    const { page, mark } = await saved();
    const { id } = await mark(0);
    const unpack = (packed) => JSON.parse(zlib.gunzipSync(Buffer.from(packed, 'base64')).toString());
    const record = unpack(await page.client.hub.syncRecords(undefined));
    await page.client.hub.syncRecords(
      zlib
        .gzipSync(
          JSON.stringify({ ...record, revision: record.revision + 1, value: { ...record.value, kind: 'risk' } }),
        )
        .toString('base64'),
    );
    assert.equal((await page.act('updateMarker', { id, patch: { kind: 'custom', name: 'Edited' } })).kind, 'custom');
    assert.equal(unpack(await page.client.hub.syncRecords(undefined)).value.kind, 'risk');
  });

  it("survive the compression of Codex's rollout", async () => {
    const { file, at, page, mark } = await saved(
      new CodexFile(t.sandbox.project, undefined, {}).turn('one').turn('two'),
    );
    await mark(2);
    fs.writeFileSync(`${at}.zst`, zlib.zstdCompressSync(file.text));
    await page.client.hub.checkAgain();
    fs.rmSync(at);
    await page.client.hub.checkAgain();
    const again = await page.client.open(page.key);
    assert.deepEqual(
      [page.client.rows.size, again.session.process.value, again.fields.markers[0]!.position, again.lines[2]],
      [1, 'stopped', 2, 'user: two'],
    );
  });

  it('make the same prompt each time, with excerpts only of what a compaction took', async () => {
    const file = new ClaudeFile(t.sandbox.project).turn('one').turn('lost');
    file.compact();
    const { page, mark } = await saved(file.turn('kept').turn('last'));
    const [early, late] = [await mark(1, { name: 'Early' }), await mark(5)];
    const prompt = ({ id }, elsewhere = false) => page.client.hub.markerPrompt(page.key, id, 'summarize', elsewhere);
    const text = await prompt(early);
    for (const part of [
      '"Early"',
      early.id,
      file.sessionId,
      early.messageId,
      '> Reply to one',
      'compacted after the marker',
      '> Reply to lost',
    ])
      assert.ok(text.includes(part), part);
    assert.deepEqual(
      [
        text.includes('kept'),
        await prompt(early),
        /last/.test(await prompt(late)),
        /> last/.test(await prompt(late, true)),
        t.sandbox.script.prompts,
      ],
      [false, text, false, true, []],
    );
  });

  it('bring one warning as Claude Code is about to delete their transcript', async () => {
    const { at, page, mark } = await saved();
    await mark(0);
    const monthAgo = new Date(Date.now() - 27 * 86_400_000);
    fs.utimesSync(at, monthAgo, monthAgo);
    await page.client.hub.checkAgain();
    const days: number[] = [];
    const methods = { announceExpiry: (_key, when) => days.push(Math.round((when - Date.now()) / 86_400_000)) };
    await t.connect({ methods });
    await until(() => days.length);
    await (await t.connect({ methods })).hub.checkAgain();
    await eventually(() => assert.deepEqual(days, [3]));
  });
});
