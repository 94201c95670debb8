import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { historyOf } from '../../src/extension/hub/agents/histories.ts';
import { localSource } from '../../src/extension/hub/history/files/localSource.ts';
import { summaryOf } from '../../src/extension/hub/history/store.ts';
import { Transcript } from '../../src/extension/hub/history/transcript.ts';
import { Counter } from '../support/ledger.ts';
import { command, OpenCodeRows } from '../support/openCodeRows.ts';

describe("OpenCode's database", () => {
  let [folder, rows, store, id] = [];
  beforeEach(() => {
    folder = fs.mkdtempSync(path.join(os.tmpdir(), 'opencode-'));
    rows = new OpenCodeRows(path.join(folder, 'opencode.db'));
    store = historyOf('opencode').open(localSource, rows.file);
    id = rows.session('/work');
  });
  afterEach(() => fs.rmSync(folder, { recursive: true }));

  const reader = (session = id) => {
    const transcript = new Transcript(store, () => store.locate(session));
    return async () => {
      const outline = await transcript.whole();
      const messages = await Array.fromAsync(transcript.read(outline, outline.branch));
      const lines = messages.map(({ kind, text, status }) => [kind, text, status].filter(Boolean).join(' '));
      return { lines, ids: messages.map((message) => message.id), skipped: outline.counts.skipped };
    };
  };
  const summary = async () => (await summaryOf(store, await store.locate(id), { whole: true })).summary;
  const changed = async () => [...(await store.changes([]))].map(([each, listed]) => [each, !!listed]);

  it('is followed as its rows change in place, with calls that share an id', async () => {
    const read = reader();
    const parentID = rows.prompt(id, 'Build it');
    rows.reply(id, parentID, command('ls', 'completed'));
    const reply = rows.message(id, { role: 'assistant', parentID });
    const call = rows.part(id, reply, command('make', 'running'));
    const before = await read();
    assert.deepEqual(
      [before.lines, (await summary()).turn],
      [['user Build it', 'tool ls done', 'tool make running'], 'open'],
    );
    rows.part(id, reply, command('make', 'completed', { metadata: { exit: 2 } }), call);
    rows.message(id, { role: 'assistant', parentID, error: { name: 'APIError', data: { message: 'Refused' } } }, reply);
    const after = await read();
    assert.deepEqual(
      [after.lines.slice(2), after.ids.slice(0, 3)],
      [['tool make failed', 'error Refused'], before.ids],
    );
    assert.partialDeepStrictEqual(await summary(), {
      turn: 'failed',
      firstPrompt: 'Build it',
      controls: { mode: 'build' },
    });
  });

  it('reads the same, step by step, as it does at once', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.constantFrom('turn', 'call', 'finish', 'undo', 'redo', 'delete', 'vacuum', 'read'), {
          maxLength: 25,
        }),
        async (steps) => {
          const session = rows.session('/work');
          const [read, prompts] = [reader(session), []];
          let finish;
          const actions = {
            read,
            turn() {
              finish = undefined;
              prompts.push(rows.turn(session, `P${prompts.length}`));
            },
            call() {
              const reply = rows.message(session, { role: 'assistant' });
              const part = rows.part(session, reply, command('make', 'running'));
              finish = () => rows.part(session, reply, command('make', 'completed'), part);
            },
            finish: () => finish?.(),
            undo: () =>
              rows.run(
                'UPDATE session SET revert = ? WHERE id = ?',
                JSON.stringify({ messageID: prompts.at(-1) }),
                session,
              ),
            redo: () => rows.run('UPDATE session SET revert = NULL'),
            delete() {
              finish = undefined;
              rows.run('DELETE FROM message WHERE session_id = ? AND id >= ?', session, prompts.pop() ?? '');
              actions.redo();
            },
            vacuum: () => rows.db.exec('VACUUM'),
          };
          for (const step of steps) await actions[step]();
          assert.deepEqual(await read(), await reader(session)());
          rows.run('DELETE FROM session WHERE id = ?', session);
        },
      ),
      { numRuns: 60 },
    ));

  it('leaves out what was undone, and ends a call that its process left', async () => {
    rows.part(
      id,
      rows.message(id, { role: 'assistant', parentID: rows.prompt(id, 'One') }),
      command('make', 'running'),
    );
    rows.turn(id, 'Two');
    rows.run('UPDATE session SET revert = ?', JSON.stringify({ messageID: rows.turn(id, 'Regretted') }));
    assert.deepEqual((await reader()()).lines, [
      'user One',
      'tool make interrupted',
      'user Two',
      'assistant Reply to Two',
    ]);
    assert.equal((await summary()).preview, 'Reply to Two');
  });

  it('names only the sessions that have changed', async () => {
    const other = rows.session('/work');
    assert.equal((await store.list()).conversations.size, 2);
    assert.deepEqual(await changed(), []);
    rows.turn(id, 'One');
    assert.deepEqual(await changed(), [[id, true]]);
    rows.run('DELETE FROM session WHERE id = ?', other);
    const added = rows.session('/work');
    assert.deepEqual(await changed(), [
      [added, true],
      [other, false],
    ]);
  });

  it("counts a fork's own requests alone", async () => {
    rows.turn(id, 'One');
    const fork = rows.session('/work');
    rows.run("INSERT INTO message SELECT id || 'copy', ?, time_created, time_updated, data FROM message", fork);
    rows.turn(fork, 'Two');
    const counter = new Counter(path.join(folder, 'usage.db'));
    await counter.read(rows.file, `opencode:${id}`, `opencode:${fork}`);
    assert.deepEqual(Object.values(counter.tokens()), [
      [600, 50, 400, 0],
      [600, 50, 400, 0],
    ]);
  });

  it('counts the rows that are damaged or of an unknown kind, and shows the rest', async () => {
    const reply = rows.reply(id, rows.turn(id, 'One'), { type: 'hologram' });
    rows.run("UPDATE part SET data = '{' WHERE id = ?", rows.part(id, reply, {}));
    rows.message(id, { role: 'oracle' });
    assert.partialDeepStrictEqual(await reader()(), { lines: ['user One', 'assistant Reply to One'], skipped: 3 });
  });

  it('says what is wrong with a newer, a locked and a damaged one, and recovers', async () => {
    rows.run("INSERT INTO session_message VALUES ('m', ?)", id);
    await assert.rejects(summary(), /newer format than Muster reads/);
    rows.db.exec('ALTER TABLE session RENAME COLUMN title TO name');
    await assert.rejects(store.list(), /layout that Muster does not know \(no such column: title\)/);
    rows.db.exec('ALTER TABLE session RENAME COLUMN name TO title; PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE');
    await assert.rejects(store.list(), /Another program has locked OpenCode's database/);
    rows.db.exec('COMMIT');
    assert.equal((await store.list()).conversations.size, 1);
    fs.writeFileSync(rows.file, 'x'.repeat(8192));
    await assert.rejects(store.list(), /OpenCode's database, .* is damaged/);
  });

  it('is never written to, and no query names a table of credentials', async () => {
    rows.turn(id, 'One');
    rows.db.close();
    const bytes = fs.readFileSync(rows.file);
    await store.list();
    assert.equal((await reader()()).lines.length, 2);
    assert.deepEqual(fs.readFileSync(rows.file), bytes);
    const source = fs.readFileSync('src/extension/hub/agents/opencode/database.ts', 'utf8');
    const tables = new Set([...source.matchAll(/(?:FROM|JOIN) (\w+)/g)].map(([, table]) => table));
    assert.deepEqual([...tables].toSorted(), [
      'event',
      'event_sequence',
      'message',
      'part',
      'session',
      'session_message',
    ]);
  });
});
