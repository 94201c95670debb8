// Tokens, what they would cost at list prices, and how much of a plan is used.
import { ago, clockTime } from './text.ts';

export interface Tokens {
  /** Without the cache. */
  input: number;
  /** With reasoning. */
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Cost extends Tokens {
  /** Null if none of its models has a price. */
  usd: number | null;
  /** The models that `usd` leaves out. */
  unpriced?: string[];
  /** An agent did not record the final count of some request. */
  atLeast?: boolean;
}

/** A session with its subagents and its side work. `side` is the part that is side work. */
export type SessionCost = Cost & { side?: Cost };

export const GROUPINGS = ['project', 'session', 'model', 'agent', 'day'] as const;
export type Grouping = (typeof GROUPINGS)[number];

export interface UsageQuery {
  by: Grouping;
  /** An ISO time, or a day in `timeZone`. A day is included at either end, and the time `until` is not. */
  since?: string;
  until?: string;
  timeZone: string;
  only?: Partial<Record<'project' | 'model' | 'agent', string>>;
}

export type UsageRow = Cost & { key: string };

export interface UsageReport {
  /** Every transcript has been counted. */
  complete: boolean;
  rows: UsageRow[];
  total: Cost;
  /** Each day that has usage, in order, with a row for each agent. */
  days: { day: string; agents: UsageRow[] }[];
  /** The requests that were left out because their numbers were malformed or absurd. */
  skipped: number;
  hosts: HostUsage[];
}

export interface HostUsage {
  name: string;
  state: 'left out' | 'counting' | 'counted';
  /** Why its latest usage is missing. */
  problem?: string;
}

export type NamedRow = UsageRow & { name: string; detail?: string };

/** What the usage page shows. `rows` are the first of `count`, and `agents` gives each agent's label. */
export interface UsageData extends UsageReport {
  rows: NamedRow[];
  count: number;
  agents: Record<string, string>;
  accounts: (Account & { name: string })[];
}

/** One limit of a plan, as an agent reported it at the time `at`. */
export interface PlanLimit {
  /** Such as "5-hour" or "Weekly". */
  name: string;
  percent: number;
  at: number;
  resetsAt?: number;
  /** When the present pace would reach it, if that is before the reset. */
  fullAt?: number;
}

/** The login that one agent has in one of its folders. */
export interface Account {
  place: string;
  agent: string;
  home: string;
  limits: PlanLimit[];
}

export const NEAR_LIMIT_PERCENT = 90;

/** A system without a zone that has a name counts as UTC. */
export const localZone = (): string =>
  (new Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC').replace('Etc/Unknown', 'UTC');

export const tokensOf = ({ input, output, cacheRead, cacheWrite }: Tokens): number =>
  input + output + cacheRead + cacheWrite;

/** How much of the input came from the cache, from 0 to 1. */
export const cacheShare = ({ input, cacheRead, cacheWrite }: Tokens): number =>
  cacheRead && cacheRead / (input + cacheRead + cacheWrite);

let [compact, cents]: (Intl.NumberFormat | undefined)[] = [];

/** "950", "12.3K", "1.2M". */
export const shortNumber = (value: number): string =>
  (compact ??= new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })).format(value);

export const dollars = (usd: number): string =>
  usd > 0 && usd < 0.005
    ? '<$0.01'
    : (cents ??= new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' })).format(usd);

/** A plus sign means that some of it has no price. */
export const costLabel = ({ usd, unpriced }: Pick<Cost, 'usd' | 'unpriced'>): string =>
  usd === null ? 'no price' : `${dollars(usd)}${unpriced ? '+' : ''}`;

export const hasReset = ({ resetsAt = Infinity }: Pick<PlanLimit, 'resetsAt'>, now: number): boolean => resetsAt <= now;

/** The limit that is nearest its end, among those that have not reset since they were reported. */
export const fullestOf = (limits: PlanLimit[], now: number): PlanLimit | undefined =>
  limits.filter((limit) => !hasReset(limit, now)).toSorted((a, b) => b.percent - a.percent)[0];

export const paceNote = ({ fullAt = 0 }: PlanLimit, now: number): string | undefined =>
  fullAt > now ? `at this pace, reached ${clockTime(fullAt, now)}` : undefined;

/** "5-hour 42%, resets at 15:40". */
export function limitLabel(limit: PlanLimit, now: number): string {
  const { name, percent, resetsAt } = limit;
  if (hasReset(limit, now)) return `${name} reset ${ago(resetsAt!, now)}`;
  return [`${name} ${Math.floor(percent)}%`, resetsAt && `resets ${clockTime(resetsAt, now)}`, paceNote(limit, now)]
    .filter(Boolean)
    .join(', ');
}
