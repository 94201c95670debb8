import { createHash } from 'node:crypto';
import fs from 'node:fs/promises';
import path from 'node:path';
import v8 from 'node:v8';
import type { OutlineData } from './outline.ts';
import type { Cursor } from './store.ts';
import { rename } from '../base/rename.ts';

const KEEP_DAYS = 30;

export interface StoredOutline {
  data: OutlineData;
  cursor: Cursor;
}

/** The place of one conversation's outline. */
export interface CacheSlot {
  load(): Promise<StoredOutline | undefined>;
  save(outline: StoredOutline): Promise<void>;
}

/** Outlines of large transcripts, one disposable file each. `edition` names the readers that made them. */
export class OutlineCache {
  constructor(
    private readonly folder: string,
    private readonly edition: string,
  ) {}

  private fileOf(name: string): string {
    return path.join(this.folder, createHash('sha256').update(`${this.edition} ${name}`).digest('hex').slice(0, 32));
  }

  slot(name: string): CacheSlot {
    return { load: () => this.load(name), save: (outline) => this.save(name, outline) };
  }

  private async load(name: string): Promise<StoredOutline | undefined> {
    try {
      return v8.deserialize(await fs.readFile(this.fileOf(name))) as StoredOutline;
    } catch {
      return undefined;
    }
  }

  private async save(name: string, outline: StoredOutline): Promise<void> {
    const bytes = v8.serialize(outline);
    const file = this.fileOf(name);
    await fs.mkdir(this.folder, { recursive: true, mode: 0o700 });
    await fs.writeFile(`${file}.new`, bytes, { mode: 0o600 });
    await rename(`${file}.new`, file);
  }

  async prune(): Promise<void> {
    for (const name of await fs.readdir(this.folder).catch(() => [])) {
      const file = path.join(this.folder, name);
      if (Date.now() - (await fs.stat(file)).mtimeMs > KEEP_DAYS * 86_400_000) await fs.rm(file);
    }
  }
}
