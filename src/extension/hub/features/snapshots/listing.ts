// Changes as the person sees them: files with two sides, a patch, or the turn behind a line.
import { createPatch } from 'diff';
import type { ChangedFile } from '../../../protocol/changes.ts';
import { linesOf } from '../../../protocol/lineMapping.ts';
import { type Change, isLarge, isLink, isSame, pathsOf, type Side } from './change.ts';
import type { Folder } from './folder.ts';
import { splicesOf } from './merge.ts';
import type { Store } from './store.ts';
import { takeBack } from './takeBack.ts';

export const statusOf = ({ from, before, after }: Change): ChangedFile['status'] =>
  from ? 'renamed' : !before ? 'added' : after ? 'modified' : 'deleted';

/**
 * The right side is the file on disk wherever the change can be taken back from that. The left side is then the file
 * without the change, so that later edits show on both sides. `toPresent` compares with the disk in any case.
 */
export function listed(store: Store, folder: Folder, changes: Change[], toPresent: boolean): ChangedFile[] {
  const present = folder.look(changes.flatMap(pathsOf));
  return changes.map((change) => {
    const { path, from, before, after, added, removed, binary, doubtful, by, movedIn, merged, undone } = change;
    const now = present.get(path)!;
    const without =
      !undone && takeBack(store, change, new Map(pathsOf(change).map((each) => [each, present.get(each)!])));
    const left = without ? without.after : toPresent ? before : now;
    const live = !!now && !!after && !now.large && !isLink(now) && (!isSame(left, now) || (!!from && !!without));
    const [shownLeft, shownRight] = live ? [left, now] : [before, after];
    const large = isLarge(change);
    return {
      path,
      from,
      added,
      removed,
      binary,
      doubtful,
      by,
      movedIn,
      merged,
      status: statusOf(change),
      large: large || undefined,
      undone: undone && true,
      outdated: ((!live || (!without && !undone)) && !large && !isSame(now, after)) || undefined,
      modeOnly: (!from && before?.blob === after?.blob) || undefined,
      version: [before, after, now].map((side) => side?.blob.slice(0, 10)).join(' '),
      sides: large ? undefined : { left: shownLeft?.blob, right: shownRight?.blob, present: live },
    };
  });
}

const textOf = (store: Store, side: Side): string => (side ? String(store.read(side.blob)) : '');

/** A unified diff for a reader, or undefined if it would be longer than `most` characters. */
export function patchOf(store: Store, changes: Change[], most: number): string | undefined {
  let patch = '';
  for (const change of changes.filter((each) => !each.binary && !isLarge(each))) {
    if (change.added + change.removed > most / 10) return undefined;
    const text = createPatch(change.path, textOf(store, change.before), textOf(store, change.after));
    patch += text.slice(text.indexOf('\n--- ') + 1);
    if (patch.length > most) return undefined;
  }
  return patch;
}

/** Where a line of `text` is in `other`, or undefined if it is not there. Lines count from 0. */
function lineIn(text: string[], line: number, other: string[]): number | undefined {
  let shift = 0;
  for (const { start, end, lines } of splicesOf(text, other)) {
    if (line < start) break;
    if (line < end) return undefined;
    shift += lines.length - (end - start);
  }
  return line + shift;
}

/** Whether a change wrote this line of a file's present text. Lines count from 0. */
export function wroteLine(store: Store, change: Change, text: string, line: number): boolean {
  if (change.binary || change.undone || isLarge(change) || !change.after) return false;
  const after = linesOf(textOf(store, change.after));
  const there = lineIn(linesOf(text), line, after);
  return there !== undefined && lineIn(after, there, linesOf(textOf(store, change.before))) === undefined;
}
