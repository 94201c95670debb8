// What each turn really changed, with git as the witness.
import { once } from 'node:events';
import path from 'node:path';
import type { TurnLine } from '../../../protocol/changes.ts';
import { realPath } from '../../../system/paths.ts';
import type { Agents } from '../../agents/index.ts';
import type { Database } from '../../base/database.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Trust } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import type { Markers } from '../markers/index.ts';
import type { IndexedEdits, Indexing } from '../search/index.ts';
import type { Snapshots } from '../snapshots/index.ts';
import { Activity } from './activity.ts';
import { authorsOf, withTexts } from './authors.ts';
import { EditCalls } from './editCalls.ts';
import { expireSnapshots } from './expiry.ts';
import { watchOverlaps } from './overlaps.ts';
import { Recorder } from './recorder.ts';
import { isSettled, type TurnRecord, TurnRecords } from './records.ts';
import { Scopes } from './scopes.ts';
import { watchTurns } from './watch.ts';

export type { TurnRecord } from './records.ts';
export type { Selection, SessionScope } from './scopes.ts';

/** A page gets the lines of the turns that end within this many messages of its first. */
const NEAR_MESSAGES = 1000;

/** What other features may use. */
export interface Changes {
  scopes: Scopes;
  records: TurnRecords;
  recorder: Recorder;
  activity: Activity;
}

interface Needs {
  db: Database;
  list: SessionList;
  places: Places;
  trust: Trust;
  agents: Agents;
  states: States;
  conversations: Conversations;
  history: ConversationHistory;
  turns: Turns;
  windows: Windows;
  markers: Markers;
  isMarked(key: string): boolean;
  snapshots: Snapshots;
  exist(): boolean;
  indexing: Indexing;
  indexedEdits: IndexedEdits;
  baseOf(folder: string): string | undefined;
}

function lineOf({ id, promptId, messageId, counts, problem }: TurnRecord): TurnLine[] {
  const { files = 0, added = 0, removed = 0, doubtful = 0, undone = 0 } = counts ?? {};
  return messageId ? [{ id, promptId, messageId, files, added, removed, doubtful, undone, problem }] : [];
}

export function changesFeature(given: Needs): Feature & { changes: Changes } {
  const { db, list, places, history, windows, snapshots, indexing } = given;
  async function env(): Promise<Record<string, string>> {
    if (!windows.lastContext) await once(windows, 'ready');
    return windows.lastContext!.env;
  }
  const [records, activity] = [new TurnRecords(db, list), new Activity()];
  const editCalls = new EditCalls(list, places, history);
  const recorder = new Recorder({ list, history, snapshots, records, activity, editCalls, env, baseOf: given.baseOf });
  const needs = { ...given, records, activity, editCalls, recorder };
  const scopes = new Scopes(needs);
  const overlapsOf = watchOverlaps(needs);
  const tidy = expireSnapshots(needs);
  watchTurns(needs);

  return {
    changes: { scopes, records, recorder, activity },
    methods: () => ({
      authors: async (file, at) => ({
        authors: await withTexts(history, await authorsOf(needs, file, at)),
        complete: indexing.complete,
      }),
      async turns(key) {
        await recorder.settled(records.of(list.get(key).key).at(-1)?.outside ? [key] : []);
        const outside = records
          .of(key)
          .flatMap(({ id, promptId, startedAt, endedAt = null, outcome }) =>
            outcome ? { id, promptId, startedAt, endedAt, outcome } : [],
          );
        return [...given.turns.of(key), ...outside].toSorted((a, b) => a.startedAt - b.startedAt);
      },
      storedContent: (blob) => snapshots.read(blob),
      async fileSaved(file, before, after) {
        // A file that has been deleted has no real path, but its folder does.
        const inFolder = path.join(await realPath(path.dirname(file)), path.basename(file));
        activity.saved({ file: await realPath(inFolder), before, after });
      },
    }),
    intents: {
      changes: ({ key, caller }, { scope }) => scopes.list(key, scope, caller),
      changeScopes: ({ key }) => scopes.choices(key),
      markLooked: ({ key }, { scope }) => scopes.markLooked(key, scope),
      markViewed: ({ key }, { files }) => scopes.markViewed(key, files),
    },
    row: ({ entry: { key } }) => ({ changes: records.totals.get(key), overlaps: overlapsOf(key) }),
    page({ entry: { key }, place, fields }) {
      const start = fields.extent?.start ?? 0;
      const turnLines = records
        .of(key)
        .flatMap(lineOf)
        .flatMap((line) => {
          const found = place(line.messageId);
          return found && found.position >= start && found.position < start + NEAR_MESSAGES
            ? { ...line, messageId: found.id }
            : [];
        });
      return { turnLines, recording: !records.of(key).every(isSettled) };
    },
    anchors: ({ key }) => records.of(key).map(({ messageId }) => messageId),
    start() {
      recorder.recover();
      windows.once('ready', tidy);
    },
    stop: () => windows.lastContext && recorder.settled(),
  };
}
