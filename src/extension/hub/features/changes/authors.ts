// From a file, or one line of it, to the turns that changed it.
import type { Author } from '../../../protocol/changes.ts';
import { linesOf } from '../../../protocol/lineMapping.ts';
import { isInside, realPath } from '../../../system/paths.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { IndexedEdits } from '../search/index.ts';
import type { Snapshots } from '../snapshots/index.ts';
import type { EditCalls } from './editCalls.ts';
import { fullPath } from './folders.ts';
import type { Recorder } from './recorder.ts';
import { covers, type TurnRecords } from './records.ts';
import { startOf } from './turnSteps.ts';

/** How many of a file's latest edit calls are read in search of a line. */
const MOST_CALLS = 100;
const MOST_TEXTS = 20;

export interface AuthorNeeds {
  list: SessionList;
  history: ConversationHistory;
  snapshots: Snapshots;
  /** Whether any snapshot was ever taken. */
  exist(): boolean;
  records: TurnRecords;
  recorder: Recorder;
  editCalls: EditCalls;
  indexedEdits: IndexedEdits;
}

/** The indexed edit calls that are their sessions' own, and that no snapshot covers. The latest come first. */
export async function uncoveredEdits(
  { list, records, editCalls, indexedEdits }: AuthorNeeds,
  which: Parameters<IndexedEdits>[0],
): Promise<(Author & { path: string })[]> {
  const found = [];
  for (const edit of await indexedEdits(which)) {
    const entry = list.find(edit.sessionKey);
    const parent = entry?.summary?.parentId ? list.byNativeId(entry, entry.summary.parentId) : entry;
    if (!entry || covers(records.of(parent?.key ?? entry.key), edit.at)) continue;
    if (edit.at > (await editCalls.inheritedUntil(entry))) found.push(edit);
  }
  return found;
}

/** An edit call has no line numbers that last, so it counts if it added a line that reads the same. */
async function addedLine({ list, history }: AuthorNeeds, call: Author, file: string, line: string): Promise<boolean> {
  const message = await history.message(call.sessionKey, call.messageId).catch(() => undefined);
  for (const { path, movedTo, hunks } of (message?.kind === 'tool' && message.edits) || []) {
    if ((await realPath(fullPath(list.get(call.sessionKey), movedTo ?? path))) !== file) continue;
    if (hunks.some(({ lines }) => lines.some((each) => each.replace(/\r$/, '') === `+${line}`))) return true;
  }
  return false;
}

/** The latest come first. With `at`, they are those that may have written that line of the text, counting from 0. */
export async function authorsOf(
  needs: AuthorNeeds,
  given: string,
  at?: { text: string; line: number },
): Promise<Author[]> {
  const { list, snapshots, records, recorder } = needs;
  const file = await realPath(given);
  await recorder.settled(records.unsettled().flatMap(({ key, root }) => (isInside(root, file) ? key : [])));
  const turns = (needs.exist() ? await snapshots.authors(file, at) : []).flatMap(({ id, doubtful }): Author[] => {
    const { key = '', promptId, messageId, startedAt = 0 } = records.find(id) ?? {};
    return list.find(key) ? [{ sessionKey: key, messageId: promptId ?? messageId ?? '', at: startedAt, doubtful }] : [];
  });
  if (at && turns.length) return turns;
  const calls = await uncoveredEdits(needs, { file });
  if (!at) return [...turns, ...calls].toSorted((a, b) => b.at - a.at);
  const lines = linesOf(at.text);
  const line = lines[at.line] ?? '';
  const doubtful = lines.filter((each) => each === line).length > 1 || undefined;
  for (const call of line.trim() ? calls.slice(0, MOST_CALLS) : [])
    if (await addedLine(needs, call, file, line)) return [{ ...call, doubtful }];
  return [];
}

/** Adds the start of each message, so that the turns of one session can be told apart. */
export const withTexts = (history: ConversationHistory, authors: Author[]): Promise<Author[]> =>
  Promise.all(
    authors.map(async (author, index) => {
      const message =
        index < MOST_TEXTS && (await history.message(author.sessionKey, author.messageId).catch(() => undefined));
      return message && message.kind === 'user' ? { ...author, text: startOf(message.text, 120) } : author;
    }),
  );
