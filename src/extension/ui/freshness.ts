import type { Coverage, SessionRow } from '../protocol/session.ts';

/** Live records are read far more often than this, so older evidence means that nobody was looking. */
const FRESH_MS = 90_000;

/**
 * A row with the times of the latest reading. Rows cross the socket only when they change, so "still so at 10:05"
 * comes from the coverage. Evidence that was not renewed, as after sleep, no longer counts as running or active.
 */
export function withCoverage(row: SessionRow, coverage: Coverage | undefined, now: number): SessionRow {
  if (row.owner === 'muster') return { ...row, observedAt: now, process: { ...row.process, at: now } };
  const at = coverage?.checkedAt ?? null;
  const observedAt = row.missing ? row.observedAt : Math.max(row.observedAt, coverage?.listedAt ?? 0);
  if (row.process.value === 'running' && now - (at ?? 0) > FRESH_MS) {
    const note = 'It was running at the last check, which is no longer recent.';
    return {
      ...row,
      observedAt,
      process: { value: 'unknown', at, note },
      activity: { value: 'unknown', at },
      wait: row.host && row.wait ? { ...row.wait, lastSeen: true } : undefined,
    };
  }
  return { ...row, observedAt, process: { ...row.process, at: row.process.at ?? at } };
}
