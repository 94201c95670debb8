import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { RELEASE } from '../../scripts/lib/release.ts';
import { callsForYou } from '../../src/extension/protocol/map.ts';
import { useSandbox } from '../support/fixture.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { isAlive, until } from '../support/until.ts';

describe('A database that the last release wrote', () => {
  const t = useSandbox();
  const storage = (name = '') => path.join(t.sandbox.root, 'storage', name);
  const ANY = { text: '', agent: '', machine: '', state: '' };

  it('opens whole, also after a kill in mid-migration', async () => {
    t.expectsFaults = true;
    const { project } = t.sandbox;
    const files = ['Archived', 'Pinned'].map((title) => new ClaudeFile(project).turn(title));
    for (const file of files) file.save(t.sandbox);
    t.sandbox.write(t.inProject('new.txt'), 'one\ntwo\n');
    const old = await t.connect({ script: `${RELEASE}/dist/hub.cjs`, settings: { graceSeconds: 300 } });
    const [archived, pinned] = await Promise.all(files.map(({ sessionId }) => old.openId(sessionId)));
    await old.hub.archive([archived.key], true);
    await old.hub.pin([pinned.key], true);
    await old.hub.markSeen([pinned.key]);
    await old.hub.setPurpose(pinned.key, 'A purpose');
    await pinned.act('rename', { title: 'Renamed' });
    await pinned.act('createMarker', {
      kind: 'bug',
      name: 'A marker',
      body: 'Its note',
      messageId: pinned.messages[0].id,
    });
    await old.hub.link(pinned.key, archived.key);
    await old.hub.addThread(t.inProject('new.txt'), 'one\ntwo\n', { line: 2, endLine: 2 }, 'A comment');
    const review = await old.hub.startReview({
      agent: 'claude',
      workdir: project,
      scope: { type: 'uncommitted' },
      instructions: '@say Fine',
    });
    await until(() => old.rows.get(review.key).review.state === 'complete');
    const [failed, cutOff] = [await old.blank('codex'), await old.blank('codex')];
    await failed.send('@error 400 1');
    await failed.until(() => failed.fields.problem && failed.queue.length);
    await cutOff.turn('Hello');
    await cutOff.act('setControl', { id: 'mode', value: ':read-only' });
    await cutOff.hold('never');
    await cutOff.send('Queued');
    await cutOff.act('saveDraft', { text: 'A draft', images: [{ mediaType: 'image/png', data: 'AAAA' }] });
    await until(() => old.rows.get(cutOff.key).activity.value === 'active');
    const at = Date.now();
    const [past, threads, copy] = [
      await old.hub.past(at, ANY),
      await old.hub.allThreads(),
      await old.hub.syncRecords(undefined),
    ];
    await old.stopHub('SIGKILL');
    for (const pid of t.sandbox.agentPids()) if (isAlive(pid)) process.kill(pid, 'SIGKILL');

    // Enough further sessions that the migration can be caught in the middle.
    const db = new DatabaseSync(storage('muster.db'));
    db.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
      INSERT INTO sessions SELECT 'pad' || i, json_object('key', 'pad' || i, 'opening', 'x', 'seenAt', i, 'note', hex(zeroblob(200))) FROM n`);
    db.exec(`UPDATE watched SET end = ${Date.now()}`);
    db.close();
    const hub = spawn(process.execPath, ['dist/hub.cjs', storage()], { env: t.sandbox.env, stdio: 'ignore' });
    await until(() => fs.statSync(storage('muster.db-wal')).size > 0);
    hub.kill('SIGKILL');
    await once(hub, 'exit');
    const killed = new DatabaseSync(storage('muster.db'));
    assert.equal(killed.prepare('PRAGMA user_version').get().user_version, 1);
    killed.close();

    const client = await t.connect();
    const [first, second, third] = await Promise.all([pinned, failed, cutOff].map(({ key }) => client.open(key)));
    const { title, purpose, pinned: isPinned } = first.session;
    assert.deepEqual(
      [
        client.notices,
        title,
        purpose,
        isPinned,
        client.rows.get(archived.key).archived,
        client.rows.get(review.key).review.state,
      ],
      [[], 'Renamed', 'A purpose', true, true, 'complete'],
    );
    assert.deepEqual(first.fields.markers, pinned.fields.markers);
    assert.deepEqual(
      first.fields.cards.map(({ target }) => target.key),
      [archived.key],
    );
    assert.deepEqual([await client.hub.allThreads(), await client.hub.syncRecords(copy)], [threads, null]);
    assert.deepEqual(
      new Set((await client.past(at)).map((each) => [each.key, each.title, each.purpose, callsForYou(each)])),
      new Set(past.sessions.map((each) => [each.key, each.title, each.purpose, each.needsYou])),
    );
    assert.deepEqual([second.fields.problem, second.queue], [failed.fields.problem, ['@error 400 1 (held)']]);
    await third.until(() => third.session.wait?.reason === 'interrupted');
    assert.deepEqual(
      [third.fields.draftText, third.fields.draftImages.length, third.queue, third.control('mode')],
      ['A draft', 1, ['Queued (held)'], ':read-only'],
    );
    await Promise.all([second.act('resumeQueue'), third.act('continueTurn')]);
    await Promise.all([second.settles('assistant: Recovered.'), third.settles('assistant: Echo: Queued')]);
    assert.deepEqual([third.control('mode'), fs.existsSync(storage('muster.db.format-1'))], [':read-only', true]);
  });
});
