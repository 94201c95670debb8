// What sessions have changed in their folders, and undoing it.
import type { FileEdit } from './message.ts';
import { count } from './text.ts';

/** One edit that a session made, and the message that made it. */
export interface SessionEdit extends FileEdit {
  sessionKey: string;
  messageId: string;
  at?: string;
}

/** `since` is a time. `promptId` names a turn that has no snapshot. */
export type ChangeScope =
  | 'session'
  | 'branch'
  | { since: number }
  | { turnId: string }
  | { promptId: string }
  | { markerId: string };

export interface Totals {
  files: number;
  added: number;
  removed: number;
  /** How many of the files are possibly someone else's. */
  doubtful?: number;
}

/** How sure it is that a turn made a change. A change with none of these is the turn's own. */
export interface Credit {
  /** Someone else was at work in the folder, and nothing proves who made it. */
  doubtful?: boolean;
  /** It is proved to be someone else's. This says whose, in words. */
  by?: string;
  /** The file is older than the turn, and came from where no snapshot reaches. Deleting it could lose the only copy. */
  movedIn?: boolean;
  /** The turn took in work from another branch or a stash, which undoing this could remove. */
  merged?: boolean;
}

/** Whether an undo takes a change without being told to. */
export const isSure = ({ doubtful, by, movedIn, merged }: Credit): boolean => !doubtful && !by && !movedIn && !merged;

export interface ChangedFile extends Credit {
  /** Relative to the list's root, with forward slashes. */
  path: string;
  /** Its former path, if it was renamed. */
  from?: string;
  status: 'added' | 'modified' | 'deleted' | 'renamed';
  added: number;
  removed: number;
  binary?: boolean;
  /** It is over the size limit, so Muster has no copy to show or to restore. */
  large?: boolean;
  undone?: boolean;
  viewed?: boolean;
  /** Only its permissions have changed. */
  modeOnly?: boolean;
  /** The file on disk no longer has this change as it was made. */
  outdated?: boolean;
  /** Changes whenever either side of the change or the file on disk does. */
  version: string;
  /** The ids of the stored contents to compare. With `present`, the right side is the file on disk. */
  sides?: { left?: string; right?: string; present: boolean };
  /** The agent's edit calls, for a file that no snapshot covers. */
  edits?: SessionEdit[];
}

/** What a tick as viewed is stored under. */
export const tickKeyOf = ({ version, path }: Pick<ChangedFile, 'version' | 'path'>): string => `${version} ${path}`;

export interface ChangeList {
  /** `transcript` means that some of it comes from edit calls, which leave out what commands did. */
  source: 'git' | 'transcript';
  root: string;
  title: string;
  files: ChangedFile[];
  /** What the list leaves out, in sentences. */
  notes: string[];
}

/** The line at the end of a turn that has a snapshot, or should have had one. */
export interface TurnLine extends Totals {
  id: string;
  promptId?: string;
  /** The turn's last tool call, or else its last message. */
  messageId: string;
  /** How many of its files are undone. */
  undone: number;
  /** Why it has no snapshot. */
  problem?: string;
}

export interface UndoPreview {
  root: string;
  title: string;
  files: (Pick<ChangedFile, 'path' | 'from' | 'status' | keyof Credit> & { conflict: boolean })[];
  /** What an undo of this cannot cover, in sentences. */
  notes: string[];
}

export type UndoOutcome =
  /** `left` are files that were not sure enough to take. `order` lets a redo take back this undo alone. */
  | { outcome: 'undone'; files: string[]; left: string[]; order?: number }
  | { outcome: 'refused'; reason: string; conflicts?: string[] };

/** A message that changed a file or a line, or the prompt of the turn that did. */
export interface Author extends Pick<Credit, 'doubtful'> {
  sessionKey: string;
  messageId: string;
  at: number;
  /** The start of that message. */
  text?: string;
}

export const totalsOf = (files: Pick<ChangedFile, 'added' | 'removed'>[]): Totals => ({
  files: files.length,
  added: files.reduce((sum, { added }) => sum + added, 0),
  removed: files.reduce((sum, { removed }) => sum + removed, 0),
});

/** "+120 −8", without a figure that is 0. */
export const linesLabel = ({ added, removed }: Pick<Totals, 'added' | 'removed'>): string =>
  [added && `+${added.toLocaleString('en')}`, removed && `−${removed.toLocaleString('en')}`].filter(Boolean).join(' ');

/** "4 files +120 −8". */
export const totalsLabel = (totals: Totals): string => `${count(totals.files, 'file')} ${linesLabel(totals)}`.trim();

/** What a list says beside a file, other than its lines. */
export const remarkOn = ({
  by,
  doubtful,
  movedIn,
  merged,
  undone,
  outdated,
  modeOnly,
  large,
  binary,
}: Partial<ChangedFile>): string =>
  [
    by,
    doubtful && "possibly someone else's",
    movedIn && 'moved here, and may be the only copy',
    merged && 'may hold work from elsewhere',
    undone ? 'undone' : outdated && 'changed again since',
    modeOnly && 'permissions',
    large ? 'too large to show or undo' : binary && 'binary',
  ]
    .filter(Boolean)
    .join(', ');

/** The first few names, and how many more there are. */
export const someOf = (names: string[], most = 5): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
