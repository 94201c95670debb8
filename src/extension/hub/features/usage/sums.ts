// A session's requests, added up by quarter hour and kind. Reports read these, and so cost nothing for each request.

/** What is added up. `atLeast` and `skipped` count requests, and `usd` is an agent's own figure. */
export const COUNTERS = [
  'input',
  'output',
  'cacheRead',
  'cacheWrite',
  'hourWrite',
  'searches',
  'atLeast',
  'skipped',
  'usd',
] as const;

/** The days of every time zone begin on a quarter hour. */
export const SLOT_MS = 900_000;
export const SLOTS_A_DAY = 96;

/** A line is a time, the number of a kind, and then the counters. Lines lie end to end in one array. */
export const LINE = 2 + COUNTERS.length;

/** Where each counter lies in a line. */
export const FIELD = Object.fromEntries(COUNTERS.map((name, index) => [name, 2 + index])) as Counts;

export type Counts = Record<(typeof COUNTERS)[number], number>;

/** All that decides the price of a token, other than the date. */
export interface Kind {
  model: string;
  fast?: boolean;
  regional?: boolean;
  /** The largest of `SIZES` that the request's input exceeded. */
  over?: number;
  /** The agent gave its own figure, so the tokens are not priced. */
  reported?: boolean;
}

/** The sizes of input from which providers charge more for the whole request. */
export const SIZES = [100_000, 128_000, 200_000, 272_000];

export const linesIn = (blob: unknown): Float64Array =>
  blob instanceof Uint8Array
    ? new Float64Array(blob.buffer.slice(blob.byteOffset, blob.byteOffset + blob.length))
    : new Float64Array();

/** One session's sums, while requests are added to them and taken away. */
export class Sums {
  private readonly lines: number[];
  private readonly places = new Map<string, number>();

  constructor(blob: unknown) {
    this.lines = [...linesIn(blob)];
    for (let at = 0; at < this.lines.length; at += LINE) this.places.set(`${this.lines[at]} ${this.lines[at + 1]}`, at);
  }

  add(request: Counts & { at: number; kind: number }, sign: 1 | -1): void {
    const slot = request.at - (request.at % SLOT_MS);
    const name = `${slot} ${request.kind}`;
    if (!this.places.has(name))
      this.places.set(name, this.lines.push(slot, request.kind, ...COUNTERS.map(() => 0)) - LINE);
    const start = this.places.get(name)! + 2;
    for (const [index, counter] of COUNTERS.entries()) this.lines[start + index]! += sign * request[counter];
  }

  /** Without the lines that have come to nothing. */
  packed(): Uint8Array {
    const lines = [...this.places.values()].map((at) => this.lines.slice(at, at + LINE));
    return new Uint8Array(Float64Array.from(lines.filter((line) => line.slice(2).some(Boolean)).flat()).buffer);
  }
}
