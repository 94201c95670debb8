// An agent must not go on believing in work that is gone, so its next prompt says what was undone.
import { someOf } from '../../../protocol/changes.ts';
import type { Database } from '../../base/database.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';

const MOST_NAMED = 10;

/** The files whose undo or redo the agent has not heard of. A file is listed once for each time. */
interface Untold {
  undone: string[];
  redone: string[];
}

export class UndoNotes {
  private readonly untold: SessionTable<Untold>;

  constructor(db: Database, list: SessionList, turns: Turns, queues: Queues) {
    this.untold = new SessionTable(db, 'undo_notes', list, 'conversation');
    turns.beforeTurn((key, { promptId }) => {
      const text = this.of(key);
      if (!text || !promptId) return;
      queues.addNotes(key, () => {
        this.drop(key);
        return [text];
      });
    });
  }

  of(key: string): string | null {
    const { undone = [], redone = [] } = this.untold.get(key) ?? {};
    const names = (files: string[]): string => someOf([...new Set(files)], MOST_NAMED);
    const sentences = [
      undone.length && `I undid changes that you made to ${names(undone)}.`,
      redone.length && `I brought back your changes to ${names(redone)}.`,
    ].filter(Boolean);
    return sentences.length ? `${sentences.join(' ')} Read these files again before you rely on them.` : null;
  }

  /** An undo and a redo that the agent has heard of neither cancel each other. */
  add(key: string, files: string[], redo: boolean): void {
    const { undone = [], redone = [] } = this.untold.get(key) ?? {};
    const [same, opposite] = redo ? [[...redone], [...undone]] : [[...undone], [...redone]];
    for (const file of files) {
      if (opposite.includes(file)) opposite.splice(opposite.indexOf(file), 1);
      else same.push(file);
    }
    this.untold.set(key, redo ? { undone: opposite, redone: same } : { undone: same, redone: opposite });
  }

  drop(key: string): void {
    this.untold.set(key, undefined);
  }
}
