import { RAIL } from '../../protocol/view.ts';
import { NONE } from './branches.ts';

export const EDIT = 32;
export const COMPACTION = 64;
const RAIL_BUCKETS = 200;

export type Numbers = number[] | Int32Array;

/** What an outline tells of a transcript. Messages are numbered in file order, and have a position on the active branch. */
export abstract class ReadableOutline {
  /** The numbers of the messages on the active branch, in order. */
  abstract readonly branch: Numbers;
  /** Records that were damaged or unknown, and records that were understood. */
  abstract readonly counts: { skipped: number; recognised: number };
  /** Both by number. */
  protected abstract readonly positions: Int32Array;
  protected abstract readonly flags: Numbers;

  abstract idOf(number: number): string;
  /** A message's number, by its id, an alias or its call id. */
  abstract numberOf(name: string): number | undefined;
  /** The offset and length of each record that adds to a message. */
  abstract spansOf(number: number): number[];

  positionOf(name: string): number | undefined {
    const position = this.positions[this.numberOf(name) ?? NONE];
    return position === NONE ? undefined : position;
  }

  /** The numbers of a stretch of the active branch. */
  between(start: number, end?: number): number[] {
    return Array.from(this.branch.slice(start, end));
  }

  /** The numbers of the messages that edit files, from a position on. */
  editsFrom(position: number): number[] {
    return this.between(position).filter((number) => this.flags[number]! & EDIT);
  }

  /** The numbers of the prompts, from a position on. */
  promptsFrom(position: number): number[] {
    return this.between(position).filter((number) => this.flags[number]! & RAIL.prompt);
  }

  /** The position of the last compaction, or 0 if there is none. */
  get lastCompaction(): number {
    return Math.max(
      0,
      this.branch.findLastIndex((number) => this.flags[number] === COMPACTION),
    );
  }

  abstract readonly rail: number[];

  protected drawRail(): number[] {
    const { branch, flags } = this;
    const rail = Array.from({ length: Math.min(RAIL_BUCKETS, branch.length) }, () => 0);
    branch.forEach(
      (number, position) =>
        (rail[Math.floor((position * rail.length) / branch.length)]! |=
          flags[number]! & (RAIL.prompt | RAIL.error | RAIL.request)),
    );
    return rail;
  }
}
