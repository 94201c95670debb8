// VS Code drops a tick that is made while it redraws the whole view, so a new list redraws only what differs.
import { isDeepStrictEqual } from 'node:util';
import { type ChangedFile, tickKeyOf } from '../../protocol/changes.ts';
import type { Args } from '../../protocol/intents.ts';

/** One row of the Changes view. It outlives the lists, because VS Code knows a row by its identity. */
export interface FileRow {
  file: ChangedFile;
}

type Tick = Args<'markViewed'>['files'][number];

export const idOf = ({ path, edits }: ChangedFile): string => `${path} ${!!edits}`;

export class FileRows {
  all: FileRow[] = [];
  /** The ticks that a list may still lack, oldest first. */
  private readonly unconfirmed = new Set<Tick>();

  /** Takes a new list. Returns the rows that have changed, or nothing if the view has to be drawn anew. */
  update(listed: ChangedFile[]): FileRow[] | undefined {
    const ticks = new Map([...this.unconfirmed].map((tick) => [tickKeyOf(tick), tick.viewed]));
    const files = listed.map((file) => ({
      ...file,
      viewed: ticks.get(tickKeyOf(file)) ?? !!file.viewed,
    }));
    if (files.length !== this.all.length || this.all.some(({ file }, index) => idOf(file) !== idOf(files[index]!)))
      return void (this.all = files.map((file) => ({ file })));
    const changed = this.all.filter(({ file }, index) => !isDeepStrictEqual(file, files[index]));
    for (const [index, row] of this.all.entries()) row.file = files[index]!;
    return changed;
  }

  /** Keeps these rows as the person set them until `save` has stored that and listed the files again. */
  async tick(rows: [row: FileRow, viewed: boolean][], save: (ticks: Tick[]) => Promise<void>): Promise<void> {
    const ticks = rows.map(([{ file }, viewed]) => ({ path: file.path, version: file.version, viewed }));
    for (const [{ file }, viewed] of rows) file.viewed = viewed;
    for (const tick of ticks) this.unconfirmed.add(tick);
    try {
      await save(ticks);
    } finally {
      for (const tick of ticks) this.unconfirmed.delete(tick);
    }
  }
}
