// A step that was released never changes. So it names tables and fields as they were then, and uses no code of their
// owners.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { defined, type Json, obj, objects, str } from '../../protocol/json.ts';
import type { Database, Migration } from '../base/database.ts';
import { Table } from '../base/tables.ts';

/** Format 1 kept every fact about a session in its entry. Format 2 gives each owner a table, and has turns. */
function splitEntries(db: Database): void {
  const table = (name: string): Table<unknown> => new Table(db, name);
  const [sessions, queues, state] = [table('sessions'), table('queues'), table('state')];
  const [controls, launches, seen, promptTimes] = ['controls', 'launches', 'seen', 'prompt_times'].map(table);
  const [lastTurns, reviews, warnings] = ['last_turns', 'reviews', 'expiry_warnings'].map(table);
  const turnIds = new Map<string, string>();

  for (const [key, stored] of sessions.all()) {
    const { chosen, reported, attempt, seenAt, dismissedAt, writtenAt, sentAt, warnedAbout, review, ...others } =
      obj(stored);
    const { turnStartedAt, turnEndedAt, problem, opening, ...entry } = others;
    const keep = (into: Table<unknown> | undefined, fields: Json): void =>
      void (Object.keys(defined(fields)).length && into!.set(key, fields));
    const { reason, at } = obj(problem);
    const [first] = objects(queues.get(key));
    // The first prompt belongs to the last turn if it was sent, or if the agent never got as far as a transcript.
    const promptId = first?.sent || !entry.summary ? first?.id : undefined;
    const turn = turnStartedAt
      ? {
          id: randomUUID(),
          promptId,
          startedAt: turnStartedAt,
          sentAt: turnStartedAt,
          endedAt: null,
          outcome: 'running',
        }
      : problem && {
          id: randomUUID(),
          startedAt: at,
          endedAt: at,
          outcome: reason === 'error' ? 'failed' : 'interrupted',
          problem,
        };
    const turnId = str(obj(turn).id);
    if (turnId) turnIds.set(key, turnId);
    keep(controls, { chosen, reported });
    keep(launches, obj(attempt));
    keep(seen, { seenAt, dismissedAt });
    keep(promptTimes, { writtenAt, sentAt });
    keep(warnings, { modifiedAt: warnedAbout });
    keep(lastTurns, { turn, lastEndSeenAt: turnEndedAt });
    if (review) reviews!.set(key, { ...obj(review), turnId, promptId: entry.summary ? undefined : promptId });
    const { claimed, ...summary } = obj(entry.summary);
    const migrated = defined({
      ...entry,
      firstPrompt: opening,
      ...(!!claimed && { summary: { ...summary, notes: { claimed } } }),
    });
    if (!isDeepStrictEqual(migrated, stored)) sessions.set(key, migrated);
  }

  for (const [key, queue] of queues.all())
    queues.set(
      key,
      objects(queue).map(({ held: _, sent, failed, ...prompt }) => ({
        ...prompt,
        state: 'held',
        since: Date.now(),
        lastTry: sent ? 'checking' : failed ? 'unanswered' : undefined,
        continues: sent || failed ? turnIds.get(key) : undefined,
      })),
    );

  for (const [name, value] of state.all()) {
    const [, kind, owner = ''] = /^(lists|answers) (.*)/s.exec(name) ?? [];
    if (kind) table(kind === 'lists' ? 'agent_lists' : 'answers').set(owner, value);
    else if (name === 'first run') table('first_run').set('at', value);
  }
  db.define('DROP TABLE state');
}

export const MIGRATIONS: readonly Migration[] = [splitEntries];
