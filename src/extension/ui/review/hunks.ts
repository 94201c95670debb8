// The two sides of an edit, worked out from its hunks.
import type { FileEdit, Hunk } from '../../protocol/message.ts';

const side = (hunk: Hunk, without: '+' | '-'): string[] =>
  hunk.lines.filter((line) => !line.startsWith(without)).map((line) => line.slice(1));

export const linesBefore = (hunk: Hunk): string[] => side(hunk, '+');

export const linesAfter = (hunk: Hunk): string[] => side(hunk, '-');

/** Where `lines` stand in `text`: at the line that the hunk names, or else at the only place that they do. */
function findLines(text: string, lines: string[], line: number): { start: number; end: number } | undefined {
  const wanted = lines.join('\n');
  const at = (start: number): { start: number; end: number } => ({ start, end: start + wanted.length });
  if (!wanted) return undefined;
  if (line > 0) {
    const start = text.split('\n', line - 1).reduce((sum, each) => sum + each.length + 1, 0);
    if (text.startsWith(wanted, start) && (text[start + wanted.length] ?? '\n') === '\n') return at(start);
  }
  // Only a hunk without line numbers may be a fragment of a line.
  const [haystack, needle] = line > 0 ? [`\n${text}\n`, `\n${wanted}\n`] : [text, wanted];
  const first = haystack.indexOf(needle);
  return first >= 0 && !haystack.includes(needle, first + 1) ? at(first) : undefined;
}

/** `text` with an edit made, or taken back. Undefined if the text has moved on. */
export function applyHunks(text: string, hunks: Hunk[], direction: 'forward' | 'back'): string | undefined {
  let result = text.replaceAll('\r\n', '\n');
  for (const hunk of hunks.toReversed()) {
    const [before, after] = [linesBefore(hunk), linesAfter(hunk)].map((lines) =>
      lines.map((line) => line.replace(/\r$/, '')),
    ) as [string[], string[]];
    const [from, to, line] = direction === 'forward' ? [before, after, hunk.oldStart] : [after, before, hunk.newStart];
    const found = findLines(result, from, line);
    if (!found) return undefined;
    result =
      result.slice(0, found.start) +
      to.join('\n') +
      result.slice(found.end + (to.length || result[found.end] !== '\n' ? 0 : 1));
  }
  return result;
}

/** Both sides of an edit: the whole file where `current` still fits, and otherwise only the changed parts. */
export function sidesOf(
  edit: FileEdit,
  current: string | undefined,
  applied: boolean,
): { before: string; after: string; whole: boolean } {
  const joined = (pick: (hunk: Hunk) => string[]): string =>
    edit.hunks
      .map((hunk) =>
        pick(hunk)
          .map((line) => `${line}\n`)
          .join(''),
      )
      .join('⋯\n');
  if (edit.change === 'add') return { before: applied ? '' : (current ?? ''), after: joined(linesAfter), whole: true };
  if (edit.change === 'delete') return { before: joined(linesBefore) || (current ?? ''), after: '', whole: true };
  const other = current === undefined ? undefined : applyHunks(current, edit.hunks, applied ? 'back' : 'forward');
  if (current === undefined || other === undefined)
    return { before: joined(linesBefore), after: joined(linesAfter), whole: false };
  return applied ? { before: other, after: current, whole: true } : { before: current, after: other, whole: true };
}
