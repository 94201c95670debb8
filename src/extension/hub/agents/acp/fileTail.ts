import fs from 'node:fs/promises';
import type { TranscriptFormat } from '../../history/files/format.ts';
import { localSource } from '../../history/files/localSource.ts';
import { readRecords } from '../../history/files/readRecords.ts';
import type { Decoded } from '../../history/records.ts';
import type { Tail } from './follower.ts';

/** The end of a transcript that lies in one file. */
export class FileTail implements Tail {
  private file?: string;
  private offset = 0;

  /** `find` gives the file once there is one. */
  constructor(
    private readonly label: string,
    private readonly format: TranscriptFormat,
    private readonly find: () => Promise<string | undefined>,
  ) {}

  async begin(): Promise<void> {
    const size = await this.size();
    if (this.file && size === undefined)
      throw new Error(`${this.label}'s transcript of this session has been deleted, so it would save nothing more.`);
    this.offset = size ?? 0;
  }

  async read(take: (record: Decoded) => void): Promise<void> {
    const end = await this.size();
    if (!this.file || end === undefined) return;
    const [segment, stretch] = [
      { path: this.file, dialect: '' },
      { start: this.offset, end },
    ];
    this.offset = await readRecords(localSource, this.format, segment, stretch, (record) => record && take(record));
  }

  private async size(): Promise<number | undefined> {
    this.file ??= await this.find();
    return this.file ? (await fs.stat(this.file).catch(() => undefined))?.size : undefined;
  }
}
