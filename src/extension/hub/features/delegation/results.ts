// What a session is told of its tasks.
import { remarkOn } from '../../../protocol/changes.ts';
import { count, fenced, messageOf, oneLine } from '../../../protocol/text.ts';
import type { WorktreeRow } from '../../../protocol/worktrees.ts';
import { QUOTE_NOTICE } from '../../agents/contract.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { RESULT_BYTES, speakerOf, withinBytes } from '../../runtime/tools/quoting.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Seen } from '../../sessions/seen.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Changes } from '../changes/index.ts';
import type { Reviews } from '../review/index.ts';
import type { Worktrees } from '../worktrees/index.ts';
import type { DelegatedTasks } from './tasks.ts';

const LAST_MESSAGES = 50;
/** Of all tasks together. Each still lists a few. */
const LISTED = 60;
const FEWEST_LISTED = 3;
const FEWEST_BYTES = 200;

export interface ResultNeeds {
  list: SessionList;
  seen: Seen;
  history: ConversationHistory;
  changes: Changes;
  worktrees: Worktrees;
  reviews: Reviews;
  mask: Mask;
  tasks: DelegatedTasks;
}

function checkOf(worktree: WorktreeRow | undefined): string {
  const { check } = worktree ?? {};
  return check ? `${check.passed ? 'passed' : 'failed'}${check.outdated ? ', before later changes' : ''}` : 'not run';
}

interface Result {
  key: string;
  /** What Muster says of it. */
  lines: string[];
  answer?: { text: string; position: number; label: string };
}

export const headingOf = (key: string): string => `## Task ${key}`;

const listed = (items: string[], most: number): string =>
  fenced([...items.slice(0, most), ...(items.length > most ? [`and ${items.length - most} more`] : [])].join('\n'));

async function filesOf({ changes }: ResultNeeds, key: string, caller: Caller, most: number): Promise<string> {
  const { files, source } = await changes.scopes.list(key, 'session', caller);
  const own = files
    .filter(({ by }) => !by)
    .map((file) => {
      const facts = [file.status, `+${file.added} -${file.removed}`, remarkOn(file)].filter(Boolean);
      return `${oneLine(file.path, 200)} (${facts.join(', ')})`;
    });
  const what = source === 'git' ? 'Changed files' : 'Changed files, as far as its edit calls tell';
  return own.length ? `${what}:\n${listed(own, most)}` : `${what}: none`;
}

async function resultOf(needs: ResultNeeds, key: string, caller: Caller, most: number): Promise<Result> {
  const { list, tasks, history, worktrees, reviews } = needs;
  if (!list.find(key)) return { key, lines: [`${headingOf(key)}: removed`, 'The user has removed it.'] };
  const [entry, { outcome, why, pending }] = [list.get(key), tasks.standing(key)];
  const name = `${entry.agent}, ${JSON.stringify(oneLine(titleOf(entry), 60))}`;
  const lines = [`${headingOf(key)} (${name}): ${outcome}`, ...(why ? [oneLine(why, 300)] : [])];
  if (pending || !entry.nativeId) return { key, lines };
  const [{ total, messages }, files] = await Promise.all([
    history.page(key, { count: LAST_MESSAGES }),
    filesOf(needs, key, caller, most).catch((error: unknown) => `Changed files: unknown. ${messageOf(error)}`),
  ]);
  const [worktree, findings] = [worktrees.survey.rowOf(entry.worktree), reviews.openFindings(key)];
  lines.push(
    files,
    `Check: ${checkOf(worktree)}`,
    findings.length
      ? `Open findings:\n${listed(
          findings.map(({ path, line, summary }) => `${path}:${line} ${summary}`),
          most,
        )}`
      : 'Open findings: none',
  );
  if (entry.worktree) lines.push(`Worktree: ${entry.worktree}`);
  const running = tasks.of(entry).filter((each) => tasks.isPending(each)).length;
  if (running) lines.push(`It has not waited for ${count(running, 'task')} of its own, still under way.`);
  const asked = messages.findLastIndex(({ kind }) => kind === 'user');
  const at = messages.findLastIndex(({ kind }, index) => kind === 'assistant' && index > asked);
  if (asked >= 0 && speakerOf(messages[asked]!) === 'User')
    lines.push("Its last prompt was the user's, not yours. read_session has what came before.");
  const label = outcome === 'finished' ? 'Answer' : 'Its last words, which are no final answer';
  return at < 0
    ? { key, lines: [...lines, 'It gave no answer.'] }
    : { key, lines, answer: { label, text: messages[at]!.text, position: total - messages.length + at } };
}

/** The most that each text may have, if the short ones leave their share to the long. */
function fairShare(texts: string[], bytes: number): number {
  const sizes = texts.map((text) => Buffer.byteLength(text)).toSorted((a, b) => a - b);
  for (const [index, size] of sizes.entries()) {
    const share = Math.floor(bytes / (sizes.length - index));
    if (size > share) return Math.max(FEWEST_BYTES, share);
    bytes -= size;
  }
  return RESULT_BYTES;
}

/** `delivered` notes that the parent has the text, so that its results no longer call on the person. */
export async function reportOn(
  needs: ResultNeeds,
  keys: string[],
  caller: Caller,
): Promise<{ text: string; delivered(only?: string): void }> {
  const { list, tasks, seen, mask } = needs;
  const [at, most] = [Date.now(), Math.max(FEWEST_LISTED, Math.floor(LISTED / keys.length))];
  const settled = keys
    .filter((key) => list.find(key) && !tasks.isPending(key))
    .map((key) => [key, tasks.resultOf(key, tasks.standing(key))] as const);
  const results = await Promise.all(keys.map((key) => resultOf(needs, key, caller, most)));
  const masked = await mask(results.flatMap(({ lines, answer }) => [lines.join('\n'), answer?.text ?? '']));
  const [heads, answers] = [0, 1].map((side) => masked.filter((_, index) => index % 2 === side)) as [
    string[],
    string[],
  ];
  const share = fairShare(answers, RESULT_BYTES - Buffer.byteLength(heads.join()) - keys.length * FEWEST_BYTES);
  const sections = results.map(({ answer }, index) => {
    const [head, whole] = [heads[index]!, answers[index]!];
    if (!answer) return head;
    const text = withinBytes(whole, share);
    const rest = `Cut, with ${count(whole.length - text.length, 'character')} left. read_session gives them, from the cursor "${answer.position}.${text.length}".`;
    return [head, `${answer.label}:`, fenced(text), ...(text === whole ? [] : [rest])].join('\n');
  });
  return {
    text: [QUOTE_NOTICE, ...sections].join('\n\n'),
    delivered(only) {
      for (const [key, reported] of settled.filter(([each]) => tasks.records.get(each) && each === (only ?? each))) {
        tasks.records.set(key, { ...tasks.records.get(key)!, reported });
        seen.update(key, { seenAt: Math.max(at, seen.get(key)?.seenAt ?? 0) });
      }
    },
  };
}
