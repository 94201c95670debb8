// Decides whose each change in a shared folder is. Pure, so that every combination can be tested.
import path from 'node:path';
import type { Credit } from '../../../protocol/changes.ts';
import { oneLine } from '../../../protocol/text.ts';
import { isInside } from '../../../system/paths.ts';
import type { Difference } from '../snapshots/index.ts';
import type { Save } from './activity.ts';

export interface Evidence {
  root: string;
  /** The full paths that the turn's own edit calls wrote. */
  edited: Set<string>;
  /** The other sessions that were at work meanwhile. */
  others: { title: string; root: string; edited: Set<string> }[];
  saves: Save[];
  endedAt: number;
  /** A `talk` called no tool, and ended with a reply or an error. Of an `unsure` turn, the transcript or the second snapshot came late. */
  kind: 'work' | 'talk' | 'unsure';
}

/** The saves lead from the one side to the other, with no change by anything else in between. */
const isOnlySaved = ({ before, after }: Difference, saves: Save[]): boolean =>
  saves.every((save, index) => save.before === (saves[index - 1]?.after ?? before?.blob ?? null)) &&
  saves.at(-1)!.after === after?.blob;

export function creditOf(
  difference: Difference,
  { root, edited, others, saves, endedAt, kind }: Evidence,
): Credit | undefined {
  const file = path.join(root, difference.path);
  const all = saves.filter((save) => save.before !== save.after && isInside(save.file, file));
  // A save that began from what the second snapshot has came after that snapshot.
  const later = all.findIndex(({ at, before }) => at > endedAt && before === difference.after?.blob);
  const saved = later < 0 ? all : all.slice(0, later);
  if (saved.length) return isOnlySaved(difference, saved) ? { by: 'saved by you' } : { doubtful: true };
  const rivals = others.filter((other) => isInside(other.root, file));
  const editor = rivals.find((other) => other.edited.has(file));
  if (editor && !edited.has(file)) return { by: `edited by "${oneLine(editor.title, 40)}"` };
  if (kind === 'talk') return { by: 'changed by something else' };
  return editor || kind === 'unsure' || (rivals.length && !edited.has(file)) ? { doubtful: true } : undefined;
}
