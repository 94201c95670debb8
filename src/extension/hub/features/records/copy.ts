// The copy of markers and cards that windows keep in globalState: gzipped JSON lines, in base64.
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

async function unpack(member: string): Promise<string[]> {
  const bytes = await promisify(zlib.gunzip)(Buffer.from(member, 'base64'), { maxOutputLength: 2 ** 28 }).catch(() =>
    Buffer.alloc(0),
  );
  return bytes.toString().split('\n').filter(Boolean);
}

const pack = async (lines: string[]): Promise<string> =>
  (await promisify(zlib.gzip)(lines.join('\n'))).toString('base64');

/**
 * Joins a window's copy with the store, and returns the copy that should replace it, or null if it lacks nothing.
 * Records of sessions that this hub does not know, and lines that it cannot read, stay in the copy untouched.
 */
export async function syncCopy(
  db: Database,
  store: RecordStore,
  knows: (owner: string) => boolean,
  packed = '',
): Promise<string | null> {
  const copied = new Map<string, StoredRecord>();
  const unreadable: string[] = [];
  for (const member of packed.split(SEPARATOR).filter(Boolean)) {
    const records = (await unpack(member)).flatMap((line) => {
      const { data } = recordSchema.safeParse(parseJson(line));
      if (!data) unreadable.push(line);
      return data ?? [];
    });
    for (const record of records) copied.set(record.id, mergeRecord(copied.get(record.id), record));
    db.transaction(() => {
      for (const record of records) if (knows(record.owner) || store.get(record.id)) store.merge(record);
    });
  }
  let behind = false;
  for (const batch of chunks(store.all(), AT_A_TIME * 4)) {
    for (const record of batch) {
      const copy = copied.get(record.id);
      behind ||= mergeRecord(copy, record) !== copy;
      copied.set(record.id, record);
    }
    await breathe();
  }
  if (!behind) return null;
  const members = unreadable.length ? [await pack(unreadable)] : [];
  for (const batch of chunks([...copied.values()], AT_A_TIME))
    members.push(await pack(batch.map((record) => JSON.stringify(record))));
  return members.join(SEPARATOR);
}
