// Undo Turn, Redo, and going back to a marker.
import type { Database } from '../../base/database.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Changes } from '../changes/index.ts';
import type { Feature } from '../feature.ts';
import type { Snapshots } from '../snapshots/index.ts';
import { UndoNotes } from './notes.ts';
import { Undoer } from './undoer.ts';

export type { Undoer } from './undoer.ts';

interface Needs {
  db: Database;
  list: SessionList;
  states: States;
  turns: Turns;
  queues: Queues;
  windows: Windows;
  snapshots: Snapshots;
  changes: Changes;
}

export function undoingFeature(needs: Needs): Feature & { undoer: Undoer } {
  const notes = new UndoNotes(needs.db, needs.list, needs.turns, needs.queues);
  const undoer = new Undoer({ ...needs, notes });
  return {
    undoer,
    intents: {
      previewUndo: ({ key }, request) => undoer.preview(key, request),
      undo: ({ key, caller }, request) => undoer.undo(key, caller, request),
      dropUndoNote: ({ key }) => notes.drop(key),
    },
    page: ({ entry }) => ({ undoNote: notes.of(entry.key) }),
    start: () => undoer.recover(),
  };
}
