// What the tree says of a worktree, on its own row or on that of its one session.
import { someOf } from '../../protocol/changes.ts';
import { conflictsOf, hasWork, nameOf, type WorktreeRow, worktreeWords } from '../../protocol/worktrees.ts';

/** Words that menus select rows by. */
export const worktreeTraits = (row: WorktreeRow | undefined): (string | false | undefined)[] =>
  row
    ? [
        !row.missing && 'worktree',
        hasWork(row) && 'lands',
        row.doing && 'cancellable',
        row.undoable && 'undoable',
        row.fixable && 'fixable',
        row.ours && 'removable',
        row.ours && row.missing && 'restorable',
      ]
    : [];

export const worktreeLines = (row: WorktreeRow): string[] => [
  `Worktree: ${[`${nameOf(row)}${row.base ? ` into ${row.base}` : ''}`, ...worktreeWords(row, true)].join(' · ')}`,
  ...conflictsOf(row).map(({ name, files }) => `Would conflict with ${name} in ${someOf(files)}`),
  ...(row.refusal ? [`Did not land: ${row.refusal}`] : []),
  ...(row.variables ? [`Ports: ten from ${row.variables.PORT}`] : []),
];
