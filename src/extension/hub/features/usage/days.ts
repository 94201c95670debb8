// Days in a time zone, which need not be the hub's own.
import { DAY_MS } from '../../../protocol/time.ts';

const DAY = /^\d{4}-\d\d-\d\d$/;

export class Calendar {
  private readonly format: Intl.DateTimeFormat;
  /** The zone's offset at the start of each UTC day. */
  private readonly offsets = new Map<number, number>();

  constructor(readonly timeZone: string) {
    this.format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  }

  /** The local day that a time lies in, counted from 1970. */
  dayOf(time: number): number {
    const day = Math.floor(time / DAY_MS);
    const offset = this.offsetOn(day);
    return Math.floor((time + (offset === this.offsetOn(day + 1) ? offset : this.offsetAt(time))) / DAY_MS);
  }

  /** From when, and until just before when. */
  rangeOf({ since, until }: { since?: string; until?: string }): [from: number, to: number] {
    return [since ? this.timeOf(since, 'start') : 0, until ? this.timeOf(until, 'end') : Infinity];
  }

  /** An ISO time, or the start or the end of an ISO day. A time without an offset is a local one. */
  private timeOf(text: string, edge: 'start' | 'end'): number {
    const hasOffset = /(Z|[+-]\d\d:?\d\d)$/i.test(text) && !DAY.test(text);
    const time = Date.parse(hasOffset || DAY.test(text) ? text : `${text}Z`);
    const day = text.slice(0, 10);
    if (Number.isNaN(time) || !DAY.test(day) || isoDay(Date.parse(day) / DAY_MS) !== day)
      throw new Error(`"${text}" is not an ISO day or time, such as 2027-01-31 or 2027-01-31T09:00:00Z.`);
    if (hasOffset) return time;
    const local = DAY.test(text) && edge === 'end' ? time + DAY_MS : time;
    // Where the clocks change, the offset before or the one after is the right one.
    const guesses = [-DAY_MS, DAY_MS].map((shift) => local - this.offsetAt(local + shift));
    return guesses.find((guess) => guess + this.offsetAt(guess) === local) ?? guesses[0]!;
  }

  private offsetOn(day: number): number {
    if (!this.offsets.has(day)) this.offsets.set(day, this.offsetAt(day * DAY_MS));
    return this.offsets.get(day)!;
  }

  private offsetAt(time: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(this.format.format(time)) ?? [];
    return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
  }
}

export const isoDay = (day: number): string => new Date(day * DAY_MS).toISOString().slice(0, 10);
