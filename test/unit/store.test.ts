import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import zlib from 'node:zlib';
import fc from 'fast-check';
import { MIGRATIONS } from '../../src/extension/hub/app/migrations.ts';
import { copyDatabase } from '../../src/extension/hub/base/copies.ts';
import { Database } from '../../src/extension/hub/base/database.ts';
import { Collection } from '../../src/extension/hub/base/tables.ts';
import { CopySync } from '../../src/extension/hub/features/records/copy.ts';
import { mergeRecord } from '../../src/extension/hub/features/records/format.ts';
import { RecordStore } from '../../src/extension/hub/features/records/records.ts';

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
    const store = new RecordStore(db, () => {});
    const names = () =>
      store
        .all()
        .flatMap(({ value }) => value?.name ?? [])
        .toSorted();
    const copies = new CopySync(db, store, knows);
    return { store, names, sync: async (packed?: string) => (await copies.sync(packed)) ?? packed };
  }

  it('waits for the disk again after a note, also one that failed, and throughout a transaction that has one', () => {
    const db = Database.open(file);
    const things = new Collection(db, 'things');
    const waits = () => db.statement('SELECT * FROM pragma_synchronous').get().synchronous === 2;
    db.note(() => things.set('seen', { waits: waits() }));
    db.transaction(() => db.note(() => things.set('said', { waits: waits() })));
    assert.throws(() => db.note(() => (things.set('lost', {}), assert.fail('Full'))), /Full/);
    assert.ok(waits());
    db.close();
    assert.deepEqual(new Collection(Database.open(file), 'things').all(), [{ waits: false }, { waits: true }]);
  });

  it('migrates step by step, and leaves a newer database untouched', () => {
    const first = Database.open(file);
    new Collection(first, 'state').set('kept', { value: 1 });
    first.close();
    const later = Database.open(file, [(db) => new Collection(db, 'later').set('added', { value: 2 })]);
    assert.deepEqual(
      [new Collection(later, 'state').get('kept'), new Collection(later, 'later').all()],
      [{ value: 1 }, [{ value: 2 }]],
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

  it('is still format 1, whole, after a kill in mid-migration, and keeps a copy from before', () => {
    const rowsOf = (name) => {
      const db = new DatabaseSync(name);
      const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name").all();
      const rows = tables.map((table) => [table.name, db.prepare(`SELECT * FROM ${table.name}`).all()]);
      const { user_version: format } = db.prepare('PRAGMA user_version').get();
      db.close();
      return { format, rows };
    };
    const old = new DatabaseSync(file);
    old.exec(fs.readFileSync('test/fixtures/format-1.sql', 'utf8'));
    old.close();
    const before = rowsOf(file);
    // With hardly any cache, the unfinished changes have reached the disk when the kill comes.
    const script = `
      const { Database } = require('./src/extension/hub/base/database.ts');
      const { MIGRATIONS } = require('./src/extension/hub/app/migrations.ts');
      Database.open(process.argv[1], [(db) => (db.define('PRAGMA cache_size = 1'), MIGRATIONS[0](db), process.kill(process.pid, 'SIGKILL'))]);`;
    assert.equal(spawnSync(process.execPath, ['--import', 'tsx', '-e', script, file]).signal, 'SIGKILL');
    assert.ok(fs.statSync(`${file}-wal`).size > 0);
    assert.deepEqual(rowsOf(file), before);
    Database.open(file, MIGRATIONS).close();
    assert.deepEqual([rowsOf(file).format, rowsOf(`${file}.format-1`)], [2, before]);
    assert.equal(fs.statSync(`${file}.format-1`).mode & 0o077, 0);
  });

  it('goes back to its last good copy when it is damaged or emptied, and never copies damage', () => {
    const first = Database.open(file);
    new Collection(first, 'drafts').set('a', { text: 'kept' });
    first.close();
    copyDatabase(file);
    for (const damage of [(bytes) => bytes.fill(255, 4096), (bytes) => bytes.fill(9, 44, 48), () => '', () => 'S']) {
      fs.writeFileSync(file, damage(fs.readFileSync(file)));
      if (fs.statSync(file).size > 1) assert.throws(() => copyDatabase(file), /malformed|SQL logic error/);
      const db = Database.open(file);
      assert.deepEqual(new Collection(db, 'drafts').all(), [{ text: 'kept' }]);
      assert.match(db.notices[0], /was damaged, and is kept as .* Its copy of .* is in use/);
      db.close();
    }
    fs.rmSync(file);
    const restored = Database.open(file);
    assert.match(restored.notices[0], /was missing. Its copy of/);
    restored.close();
    for (const each of [file, `${file}.copy`]) fs.writeFileSync(each, 'not a database'.repeat(100));
    assert.match(Database.open(file).notices[0], /are being restored/);
  });

  it('takes a single damaged record from its copy', () => {
    const first = Database.open(file);
    new Collection(first, 'drafts').set('a', { text: 'kept' });
    copyDatabase(file);
    first.define(`UPDATE drafts SET value = '{"text":"ke'`);
    assert.deepEqual(new Collection(first, 'drafts').all(), [{ text: 'kept' }]);
    assert.equal(first.statement('SELECT value FROM drafts').get().value, '{"text":"kept"}');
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

  it('packs again only the part of a copy that has changed', async () => {
    const local = hub('local.db');
    for (let index = 0; index < 600; index++) local.store.write(record(`m${index}`, `Marker ${index}`));
    // Uncompressed, a member can be told from one that the hub has packed.
    const before = (await local.sync())!
      .split(' ')
      .map((member) => zlib.gzipSync(zlib.gunzipSync(Buffer.from(member, 'base64')), { level: 0 }).toString('base64'));
    assert.equal(await local.sync(before.join(' ')), before.join(' '));
    local.store.write(record('m300', 'Renamed'));
    const after = await local.sync(before.join(' '));
    assert.deepEqual(
      after!.split(' ').map((member, index) => member === before[index]),
      [true, false, true],
    );
    const other = hub('other.db');
    await other.sync(after);
    assert.deepEqual(other.names(), local.names());
  });

  it('takes a record from a copy that it has seen before, once its session is found', async () => {
    const first = hub('first.db');
    first.store.write(record('a', 'kept'));
    const packed = await first.sync();
    let found = false;
    const second = hub('second.db', () => found);
    await second.sync(packed);
    assert.deepEqual(second.names(), []);
    found = true;
    await second.sync(packed);
    assert.deepEqual(second.names(), ['kept']);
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
