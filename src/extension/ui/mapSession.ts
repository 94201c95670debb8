import { lookOf, type MapSession, needsYou } from '../protocol/map.ts';
import type { SessionRow } from '../protocol/session.ts';
import { STALE_MS, statusOf } from '../protocol/status.ts';

export const mapSessionOf = (row: SessionRow, now: number): MapSession => ({
  ...lookOf(row),
  key: row.key,
  status: statusOf(row),
  needsYou: needsYou(row),
  updatedAt: row.updatedAt,
  stale: now - row.observedAt > STALE_MS,
  row,
});
