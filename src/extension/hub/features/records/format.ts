import * as z from 'zod';

const markerValue = z.looseObject({
  kind: z.string(),
  name: z.string(),
  body: z.string().optional(),
  color: z.string(),
  messageId: z.string(),
  messageIndexHint: z.number(),
  endMessageId: z.string().optional(),
  endMessageIndexHint: z.number().optional(),
  excerpt: z.string(),
  createdAt: z.string(),
  updatedAt: z.string(),
  createdBy: z.enum(['user', 'agent', 'system']),
});

const cardValue = z.looseObject({
  timestamp: z.string(),
  author: z.enum(['user', 'agent']),
  sessionId: z.string(),
  agent: z.string(),
  title: z.string(),
  detail: z.string().optional(),
  workdir: z.string(),
  originMessageId: z.string().optional(),
});

// `owner` names the conversation by agent and id, without the host. A null `value` is a tombstone.
const envelope = { v: z.literal(1), id: z.string(), owner: z.string(), revision: z.number() };
export const recordSchema = z.discriminatedUnion('type', [
  z.object({ ...envelope, type: z.literal('marker'), value: markerValue.nullable() }),
  z.object({ ...envelope, type: z.literal('card'), value: cardValue.nullable() }),
]);

export type StoredRecord = z.infer<typeof recordSchema>;
export type MarkerValue = z.infer<typeof markerValue>;
export type CardValue = z.infer<typeof cardValue>;

/** Revisions follow the clock, so that edits from two hubs order sensibly, and always rise. */
export const nextRevision = (previous: StoredRecord | undefined, now: number): number =>
  Math.max(now, (previous?.revision ?? 0) + 1);

const canonical = (record: StoredRecord): string =>
  JSON.stringify([
    record.type,
    record.owner,
    Object.entries(record.value ?? {}).toSorted(([a], [b]) => (a < b ? -1 : 1)),
  ]);

/** Nearly all copies that meet are the same, and this tells so far more quickly than `canonical`. */
function plainlySame(a: StoredRecord, b: StoredRecord): boolean {
  const [one, other] = [a.value ?? {}, b.value ?? {}] as [Record<string, unknown>, Record<string, unknown>];
  for (const name in one) if (one[name] !== other[name]) return false;
  for (const name in other) if (one[name] !== other[name]) return false;
  return a.type === b.type && a.owner === b.owner;
}

/** Joins two copies of one record. Commutative, associative and idempotent; between equals, deletion wins. */
export function mergeRecord(a: StoredRecord | undefined, b: StoredRecord): StoredRecord {
  if (!a || a === b) return b;
  if (a.revision !== b.revision) return a.revision > b.revision ? a : b;
  if (!a.value !== !b.value) return a.value ? b : a;
  return plainlySame(a, b) || canonical(a) >= canonical(b) ? a : b;
}
