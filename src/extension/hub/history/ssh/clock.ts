// Ages must not depend on whether another machine's clock is right.
import type { Found } from '../catalog.ts';
import type { Liveness } from '../liveness.ts';

const shifted = (time: number | undefined, skew: number): number | undefined => time && time + skew;

export function foundInOurTime({ summary, modifiedAt, ...found }: Found, skew: number): Found {
  const [createdAt, updatedAt, turnAt] = [summary.createdAt, summary.updatedAt, summary.turnAt].map((time) =>
    shifted(time, skew),
  );
  return { ...found, modifiedAt: modifiedAt + skew, summary: { ...summary, createdAt, updatedAt, turnAt } };
}

export const livenessInOurTime = ({ holders, doubts }: Liveness, skew: number): Liveness => ({
  doubts,
  holders: holders.map((holder) => ({ ...holder, since: shifted(holder.since, skew) })),
});
