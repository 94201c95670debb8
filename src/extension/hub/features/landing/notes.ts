// What is remembered about each worktree's checks, landings and pull request.
import fs from 'node:fs';
import type { PullRequest, WorktreeOutcome } from '../../../protocol/worktrees.ts';
import type { Database } from '../../base/database.ts';
import { Collection } from '../../base/tables.ts';
import type { Move } from './move.ts';

/** The two moves of a landing. */
export interface Landing {
  project: string;
  base: Move;
  worktree: Move;
}

export interface Note {
  /** `tree` is the worktree's files at the time. */
  check?: { passed: boolean; at: number; tree?: string };
  refusal?: { reason: string; head?: string; tree?: string; baseTip?: string };
  /** How a landing ended while no window was there to say so. */
  unheard?: WorktreeOutcome<'landed'>;
  /** The last failure, as a prompt and as it was printed. */
  prompt?: string;
  output?: string;
  landed?: Landing;
  pullRequest?: PullRequest & { branch: string };
}

export class Notes {
  private readonly notes: Collection<Note>;

  constructor(
    db: Database,
    private readonly changed: () => void,
  ) {
    this.notes = new Collection(db, 'worktree_notes');
  }

  of(folder: string): Note {
    return this.notes.get(folder) ?? {};
  }

  folders(): string[] {
    return this.notes.keys();
  }

  update(folder: string, patch: Note): void {
    this.notes.set(folder, { ...this.of(folder), ...patch });
    this.changed();
  }

  /** Drops the notes of worktrees that are gone for good. */
  tidy(isKept: (folder: string) => boolean): void {
    for (const folder of this.notes.keys())
      if (!isKept(folder) && !fs.existsSync(folder)) this.notes.set(folder, undefined);
  }
}
