// What history says of the requests that were paid for, whichever agent made them.
import type { Json } from '../../protocol/json.ts';
import type { PlanLimit, Tokens } from '../../protocol/usage.ts';

/** One request to a model. Its numbers are not checked yet. */
export interface Spend extends Tokens {
  /** The same in every record and every file that repeats the request. */
  id: string;
  at: number;
  /** A time that all copies of the request share, for an agent that gives its copies new times. */
  sharedTime?: number;
  model: string | undefined;
  /** The part of `cacheWrite` that is kept for an hour. */
  hourWrite?: number;
  searches?: number;
  fast?: boolean;
  /** It had to run in one region, which costs more. */
  regional?: boolean;
  /** The record may lack the final count. */
  atLeast?: boolean;
  /** This is a copy, and the conversation with this id paid. */
  paidBy?: string;
  /** It stands for several requests, so its size says nothing of theirs. */
  several?: boolean;
  /** The agent's own figure, for one that does not report every token. */
  usd?: number;
}

/** Receives what a scan finds of usage. */
export interface Tally {
  spend(spend: Spend): void;
  limit(limit: PlanLimit): void;
}

/** Takes the next record of one file. `memory` is plain data, which it gets again with each record of that file. */
export type Meter = (record: Json, tally: Tally, memory: Json, conversationId: string) => void;

/** A count that is absent is 0. Anything else that is no count is NaN, which spoils every sum that it is in. */
export const countOf = (value: unknown): number =>
  value === undefined || value === null ? 0 : typeof value === 'number' && value >= 0 ? value : Number.NaN;

export const timeOf = (value: unknown): number => (typeof value === 'string' ? Date.parse(value) : Number.NaN);
