import { hash } from 'node:crypto';
import fs from 'node:fs/promises';
import path from 'node:path';
import v8 from 'node:v8';
import { nanoid } from 'nanoid';
import { DAY_MS } from '../../protocol/time.ts';
import { rename } from '../base/rename.ts';
import { Outline, type OutlineData } from './outline.ts';
import { pack, type Packed, PackedOutline } from './packedOutline.ts';
import { READER_EDITION } from './records.ts';
import type { Cursor } from './store.ts';

/** Raise this when the shape of a stored outline changes. */
const VERSION = 1;
const KEEP_DAYS = 30;
/** A smaller transcript is outlined anew whenever it is opened. */
export const LARGE_BYTES = 2 * 1024 * 1024;

interface Stored<T> {
  outline: T;
  cursor: Cursor;
}

/** One conversation's stored outline, in two forms: one that is quick to load, and one that can be added to. */
export interface CacheSlot {
  packed(): Promise<Stored<PackedOutline> | undefined>;
  growing(): Promise<Stored<Outline> | undefined>;
  save(outline: Outline, cursor: Cursor): Promise<void>;
}

async function load<T, O>(file: string, make: (data: T) => O): Promise<Stored<O> | undefined> {
  try {
    const { outline, cursor } = v8.deserialize(await fs.readFile(file)) as Stored<T>;
    return { outline: make(outline), cursor };
  } catch {
    return undefined;
  }
}

async function save(file: string, stored: Stored<unknown>): Promise<void> {
  const [bytes, partial] = [v8.serialize(stored), `${file}.${nanoid()}`];
  await fs.mkdir(path.dirname(file), { recursive: true, mode: 0o700 });
  await fs.writeFile(partial, bytes, { mode: 0o600 });
  await rename(partial, file);
}

/** Outlines of large transcripts, in disposable files. The indexer and the reader both store them. */
export class OutlineCache {
  private readonly folder: string;

  constructor(indexFolder: string) {
    this.folder = path.join(indexFolder, 'outlines');
  }

  slot(place: string, id: string): CacheSlot {
    const file = path.join(this.folder, hash('sha256', `${VERSION} ${READER_EDITION} ${place} ${id}`).slice(0, 32));
    return {
      packed: () => load(`${file}.packed`, (packed: Packed) => new PackedOutline(packed)),
      growing: () => load(file, (data: OutlineData) => new Outline(data)),
      async save(outline, cursor) {
        await Promise.all([
          save(file, { outline: outline.data, cursor }),
          save(`${file}.packed`, { outline: pack(outline), cursor }),
        ]);
      },
    };
  }

  async prune(): Promise<void> {
    for (const name of await fs.readdir(this.folder).catch(() => [])) {
      const file = path.join(this.folder, name);
      if (Date.now() - (await fs.stat(file)).mtimeMs > KEEP_DAYS * DAY_MS) await fs.rm(file);
    }
  }
}
