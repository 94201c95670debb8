// One limit of one account over time. Pure.
import type { PlanLimit } from '../../../protocol/usage.ts';

const MINUTE = 60_000;
/** Two reports of one window can differ a little in when it resets. */
const SAME_RESET_MS = 10 * MINUTE;
const MOST_SAMPLES = 12;

export interface Followed extends PlanLimit {
  /** Earlier readings in this window, the oldest first. */
  samples: [at: number, percent: number][];
  /** The person has been told that it nears its end. */
  warned?: boolean;
}

/** How far back the present pace reaches: an hour, or a day for a limit that is days from its reset. */
const lookBack = ({ at, resetsAt = at }: PlanLimit): number =>
  (resetsAt - at > 5 * 60 * MINUTE ? 24 * 60 : 60) * MINUTE;

/** A copy in a fork can report a window that was over long before. */
export const isPlausible = ({ percent, at, resetsAt = Infinity }: PlanLimit, now: number): boolean =>
  percent >= 0 &&
  percent <= 1000 &&
  at < now + 10 * MINUTE &&
  resetsAt > at - SAME_RESET_MS &&
  (resetsAt === Infinity || resetsAt < now + 400 * 24 * 60 * MINUTE);

/** The limit after a reading. A reading that is older than the last changes nothing. */
export function follow(before: Followed | undefined, { name, at, resetsAt, percent: reported }: PlanLimit): Followed {
  if (before && at < before.at) return before;
  const reading = { name, at, resetsAt, percent: Math.min(reported, 100) };
  const { percent } = reading;
  const same = before && Math.abs((before.resetsAt ?? 0) - (resetsAt ?? 0)) < SAME_RESET_MS;
  const span = lookBack(reading);
  const samples = same ? before.samples.filter(([time]) => time >= at - span) : [];
  const [[firstAt, first] = [at, percent]] = samples;
  if (at - (samples.at(-1)?.[0] ?? 0) >= span / MOST_SAMPLES) samples.push([at, percent]);
  // Percentages come in whole steps, so a pace needs some time and more than one step.
  const hasPace = at - firstAt >= span / MOST_SAMPLES && percent - first >= 2 && percent < 100;
  const fullAt = at + Math.round(((100 - percent) * (at - firstAt)) / (percent - first));
  return {
    ...reading,
    samples,
    warned: same ? before.warned : undefined,
    fullAt: hasPace && fullAt < (resetsAt ?? 0) ? fullAt : undefined,
  };
}
