// The copy of markers and cards that windows keep in globalState: gzipped JSON lines, in base64.
import { hash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { parseJson } from '../../../protocol/json.ts';
import type { Database } from '../../base/database.ts';
import { chunks } from '../../base/timing.ts';
import { mergeRecord, recordSchema, type StoredRecord } from './format.ts';
import type { RecordStore } from './records.ts';

const AT_A_TIME = 250;
/** Each member is compressed alone, so that damage to one leaves the others readable. */
const SEPARATOR = ' ';

interface Contents {
  records: StoredRecord[];
  unreadable: string[];
}
type Member = Contents & { text: string };

async function unpack(text: string): Promise<Contents> {
  const bytes = await promisify(zlib.gunzip)(Buffer.from(text, 'base64'), { maxOutputLength: 2 ** 28 }).catch(() =>
    Buffer.alloc(0),
  );
  const contents: Contents = { records: [], unreadable: [] };
  for (const line of bytes.toString().split('\n').filter(Boolean)) {
    const { data } = recordSchema.safeParse(parseJson(line));
    if (data) contents.records.push(data);
    else contents.unreadable.push(line);
  }
  return contents;
}

async function pack({ records, unreadable }: Contents): Promise<Member> {
  const lines = [...unreadable, ...records.map((record) => JSON.stringify(record))];
  return { records, unreadable, text: (await promisify(zlib.gzip)(lines.join('\n'))).toString('base64') };
}

const holdsOnly = ({ records, unreadable }: Contents, wanted: StoredRecord[]): boolean =>
  !unreadable.length && records.length === wanted.length && records.every((record, index) => record === wanted[index]);

/** Keeps the windows' copies in step with the store. Only the members that have changed are unpacked or packed again. */
export class CopySync {
  /** What each member of the latest copy holds, by the hash of its text. */
  private known = new Map<string, Contents>();

  constructor(
    private readonly db: Database,
    private readonly store: RecordStore,
    private readonly knowsOwner: (owner: string) => boolean,
  ) {}

  /**
   * Joins a window's copy with the store, and returns the copy that should replace it, or null if it lacks nothing.
   * Records of sessions that this hub does not know, and lines that it cannot read, stay in the copy untouched.
   */
  async sync(packed = ''): Promise<string | null> {
    const given: Member[] = [];
    const joined = new Map<string, StoredRecord>();
    for (const text of packed.split(SEPARATOR).filter(Boolean)) {
      const contents = this.known.get(hash('sha256', text)) ?? (await unpack(text));
      const records = this.db.transaction(() => contents.records.map((record) => this.takeIn(record)));
      for (const record of records) joined.set(record.id, mergeRecord(joined.get(record.id), record));
      given.push({ ...contents, records, text });
      await breathe();
    }
    let behind = false;
    for (const batch of chunks(this.store.all(), AT_A_TIME * 4)) {
      for (const record of batch) {
        const copy = joined.get(record.id);
        behind ||= mergeRecord(copy, record) !== copy;
        joined.set(record.id, record);
      }
      await breathe();
    }
    const members = behind ? await repack([...joined.values()], given) : given;
    this.known = new Map(members.map(({ text, ...contents }) => [hash('sha256', text), contents]));
    return behind ? members.map(({ text }) => text).join(SEPARATOR) : null;
  }

  /** Returns the store's own object for a record that is the same there, so that memory holds it once. */
  private takeIn(record: StoredRecord): StoredRecord {
    if (this.store.get(record.id) || this.knowsOwner(record.owner)) this.store.merge(record);
    const stored = this.store.get(record.id);
    return stored && mergeRecord(record, stored) === record ? stored : record;
  }
}

async function repack(all: StoredRecord[], given: Member[]): Promise<Member[]> {
  const unreadable = given.flatMap((member) => member.unreadable);
  const members = unreadable.length ? [await pack({ records: [], unreadable })] : [];
  for (const records of chunks(all, AT_A_TIME))
    members.push(given.find((member) => holdsOnly(member, records)) ?? (await pack({ records, unreadable: [] })));
  return members;
}
