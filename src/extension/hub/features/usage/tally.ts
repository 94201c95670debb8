import fs from 'node:fs';
import { LIMITS } from '../../../protocol/limits.ts';
import { oneLine } from '../../../protocol/text.ts';
import { DAY_MS } from '../../../protocol/time.ts';
import { type PlanLimit, tokensOf } from '../../../protocol/usage.ts';
import type { Spend, Tally } from '../../history/spending.ts';
import type { IndexJob } from '../search/index.ts';
import { type Counts, type Kind, SIZES } from './sums.ts';

const EARLIEST = Date.UTC(2020, 0);
const CLOCK_SLACK_MS = DAY_MS;
const NOTHING: Counts = {
  input: 0,
  output: 0,
  cacheRead: 0,
  cacheWrite: 0,
  hourWrite: 0,
  searches: 0,
  atLeast: 0,
  skipped: 0,
  usd: 0,
};

/** A request whose numbers have been checked. */
export interface Counted extends Counts, Pick<Spend, 'at' | 'sharedTime' | 'paidBy'> {
  kind: Kind;
}

/** Records repeat a request as it grows, and some copies are zeroed. The largest counts, and then one that is final. */
export const isBetter = (a: Counts, b: Counts): boolean =>
  (tokensOf(a) - tokensOf(b) || a.searches - b.searches || b.skipped - a.skipped || b.atLeast - a.atLeast) > 0;

/** What one reading of one session has found. */
export class SessionTally implements Tally {
  readonly requests = new Map<string, Counted>();
  readonly prompts = new Map<string, number>();
  /** The latest of each name. */
  readonly limits = new Map<string, PlanLimit>();
  private readonly latest = Date.now() + CLOCK_SLACK_MS;

  constructor(
    readonly entry: IndexJob['entry'],
    private readonly file?: string,
  ) {}

  /** When the transcript was made. An older fork has its source's times, and only this tells the two apart. */
  get born(): number {
    return (this.file && fs.statSync(this.file, { throwIfNoEntry: false })?.birthtimeMs) || 0;
  }

  spend(spend: Spend): void {
    const [request, known] = [this.checked(spend), this.requests.get(spend.id)];
    if (!known || isBetter(request, known))
      this.requests.set(spend.id, known && !known.skipped ? { ...request, at: known.at } : request);
  }

  limit(limit: PlanLimit): void {
    if (limit.at >= (this.limits.get(limit.name)?.at ?? 0)) this.limits.set(limit.name, limit);
  }

  prompt(id: string, at: number): void {
    if (at) this.prompts.set(id, at);
  }

  /** A request with a malformed or absurd number counts as one that was skipped. */
  private checked(spend: Spend): Counted {
    const {
      at,
      sharedTime,
      paidBy,
      input,
      output,
      cacheRead,
      cacheWrite,
      hourWrite = 0,
      searches = 0,
      usd = 0,
    } = spend;
    const most = spend.several ? Number.MAX_SAFE_INTEGER : LIMITS.requestTokens;
    const inTime = at > EARLIEST && at < this.latest;
    const model = oneLine(spend.model ?? '', LIMITS.titleCharacters) || 'unknown';
    const isCount = (value: number): boolean => Number.isInteger(value) && value >= 0 && value <= most;
    if (
      !inTime ||
      ![input, output, cacheRead, cacheWrite, hourWrite].every(isCount) ||
      !isCount(searches * 100_000) ||
      !(usd >= 0 && usd <= LIMITS.requestTokens)
    )
      return {
        ...NOTHING,
        skipped: 1,
        at: inTime ? at : Math.floor(this.entry.createdAt),
        sharedTime,
        paidBy,
        kind: { model },
      };
    const kind = {
      model,
      fast: spend.fast || undefined,
      regional: spend.regional || undefined,
      over: spend.several ? undefined : SIZES.findLast((size) => input + cacheRead + cacheWrite > size),
      reported: spend.usd !== undefined || undefined,
    };
    return {
      at,
      sharedTime,
      paidBy,
      kind,
      input,
      output,
      cacheRead,
      cacheWrite,
      searches,
      usd,
      hourWrite: Math.min(hourWrite, cacheWrite),
      atLeast: Number(!!spend.atLeast),
      skipped: 0,
    };
  }
}
