import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import zlib from 'node:zlib';
import fc from 'fast-check';
import { Changes } from '../../src/extension/hub/changes.ts';
import { Collection, Database } from '../../src/extension/hub/base/database.ts';
import { MIGRATIONS } from '../../src/extension/hub/app/migrations.ts';
import { syncCopy } from '../../src/extension/hub/features/records/copy.ts';
import { RecordStore } from '../../src/extension/hub/features/records/records.ts';
import { mergeRecord } from '../../src/extension/protocol/records.ts';

const marker = (name: string) => ({
  kind: 'bug',
  name,
  color: 'red',
  messageId: 'm',
  messageIndexHint: 0,
  excerpt: '',
  createdAt: '',
  updatedAt: '',
  createdBy: 'user',
});
const record = (id: string, name: string | null, owner = 'claude:a') => ({
  id,
  type: 'marker',
  owner,
  value: name === null ? null : marker(name),
});

describe('Storage', () => {
  let folder: string;
  let file: string;
  beforeEach(() => (file = path.join((folder = fs.mkdtempSync(path.join(os.tmpdir(), 'muster-test-'))), 'muster.db')));
  afterEach(() => fs.rmSync(folder, { recursive: true }));

  function hub(name: string, knows = (_owner: string) => true) {
    const db = Database.open(path.join(folder, name));
    const store = new RecordStore(db, new Changes());
    const names = () =>
      store
        .all()
        .flatMap(({ value }) => value?.name ?? [])
        .toSorted();
    return { store, names, sync: async (packed?: string) => (await syncCopy(db, store, knows, packed)) ?? packed };
  }

  it('migrates step by step, and leaves a newer database untouched', () => {
    const first = Database.open(file);
    new Collection(first, 'state').set('kept', { value: 1 });
    first.close();
    const later = Database.open(file, [...MIGRATIONS, 'CREATE TABLE later (key TEXT PRIMARY KEY, value TEXT);']);
    assert.deepEqual(
      [new Collection(later, 'state').get('kept'), new Collection(later, 'later').all()],
      [{ value: 1 }, []],
    );
    later.close();
    const bytes = fs.readFileSync(file);
    assert.throws(() => Database.open(file), /A newer Muster wrote .* Update Muster/);
    assert.deepEqual(fs.readFileSync(file), bytes);
  });

  it('sets a damaged database aside, and says so', () => {
    fs.writeFileSync(file, 'not a database'.repeat(100));
    const [notice] = Database.open(file).notices;
    assert.equal(fs.readFileSync(/kept as (\S+)\. /.exec(notice!)![1]!, 'utf8'), 'not a database'.repeat(100));
  });

  it('changes neither disk nor memory when the disk is full', () => {
    const db = Database.open(file);
    const drafts = new Collection<{ text: string }>(db, 'drafts', ({ text }) => [text]);
    drafts.set('a', { text: 'kept' });
    db.statement('PRAGMA max_page_count = 1').get();
    const write = () =>
      db.transaction(() => [drafts.set('a', { text: 'new' }), drafts.set('b', { text: 'x'.repeat(100_000) })]);
    assert.throws(write, /could not save .* disk is full\. Nothing was changed/);
    assert.deepEqual(
      [drafts.all(), drafts.find('kept'), drafts.find('new'), new Collection(db, 'drafts').all()],
      [[{ text: 'kept' }], [{ text: 'kept' }], [], [{ text: 'kept' }]],
    );
  });

  it('merges copies of a record to the same result in any order, and keeps a deletion', () => {
    const copy = fc
      .record({ revision: fc.nat(3), name: fc.option(fc.constantFrom('a', 'b')), owner: fc.constantFrom('x', 'y') })
      .map(({ revision, name, owner }) => ({ ...record('id', name, owner), v: 1, revision }));
    fc.assert(
      fc.property(copy, copy, copy, (a, b, c) => {
        assert.deepEqual(mergeRecord(a, b), mergeRecord(b, a));
        assert.deepEqual(mergeRecord(mergeRecord(a, b), c), mergeRecord(a, mergeRecord(b, c)));
        assert.deepEqual(mergeRecord(a, a), a);
        if (!a.value && a.revision >= b.revision) assert.equal(mergeRecord(a, b).value, null);
      }),
      { numRuns: 1000 },
    );
  });

  it('restores either side from the other, and brings back nothing that was deleted', async () => {
    const first = hub('first.db');
    for (const id of ['a', 'b']) first.store.write(record(id, id));
    const stale = await first.sync();
    first.store.write(record('b', null));
    const current = await first.sync(stale);
    assert.equal(await first.sync(current), current);
    const second = hub('second.db');
    await second.sync(current);
    await second.sync(stale);
    assert.deepEqual([first.names(), second.names()], [['a'], ['a']]);
  });

  it('leaves records of unknown sessions and of later versions in the copy, and loses only a damaged one', async () => {
    const later = '{"v":2,"id":"later"}';
    const lines = [
      { ...record('a', 'ours'), v: 1, revision: 1 },
      { ...record('b', 'theirs', 'codex:z'), v: 1, revision: 1 },
    ].map((each) => JSON.stringify(each));
    const local = hub('local.db', (owner) => owner === 'claude:a');
    local.store.write(record('c', 'new'));
    const packed = await local.sync(
      `${zlib.gzipSync([lines[0], '{"v":1,"id":"dam', later, lines[1]].join('\n')).toString('base64')} garbage`,
    );
    assert.deepEqual(local.names(), ['new', 'ours']);
    const other = hub('other.db');
    await other.sync(packed);
    assert.deepEqual(other.names(), ['new', 'ours', 'theirs']);
    assert.ok(packed!.split(' ').some((member) => zlib.gunzipSync(Buffer.from(member, 'base64')).includes(later)));
  });
});
