// What a worktree has to land or to push.
import { someOf } from '../../../protocol/changes.ts';
import { cut } from '../../../protocol/text.ts';
import { unfinishedIn } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { type Status, statusOf } from '../../base/git/status.ts';
import { type Edits, editsOf } from '../../base/git/trees.ts';
import { type Entry, titleOf } from '../../sessions/entry.ts';

const SUBJECT_CHARACTERS = 72;

export interface Work {
  head: string;
  status: Status;
  edits: Edits;
}

export async function requireSettled(folder: string): Promise<void> {
  const unfinished = await unfinishedIn(folder);
  if (unfinished) throw new Error(`${folder} is in the middle of ${unfinished}. Finish or abort that first.`);
}

/** Throws with the cause unless one commit could take all that is uncommitted. */
export async function workIn(git: Git): Promise<Work> {
  await requireSettled(git.folder);
  const status = await statusOf(git);
  const { head, unmerged, nested, dirtySubmodules } = status;
  if (!head) throw new Error('It has no commit yet.');
  if (unmerged.length) throw new Error(`It has unresolved conflicts in ${someOf(unmerged)}.`);
  if (nested.length)
    throw new Error(`${someOf(nested)} is a repository of its own. Ignore it, or add it as a submodule.`);
  if (dirtySubmodules.length)
    throw new Error(
      `The submodule ${someOf(dirtySubmodules)} has uncommitted changes. Commit and push them there first.`,
    );
  return { head, status, edits: editsOf(status) };
}

export async function requireIdentity(git: Git): Promise<void> {
  const known = await Promise.all(
    ['AUTHOR', 'COMMITTER'].map((who) => git.run(['var', `GIT_${who}_IDENT`], { upTo: 128 })),
  );
  if (!known.every(Boolean))
    throw new Error(
      'Git does not know who you are, so it cannot commit. Set user.name and user.email with "git config".',
    );
}

/** An agent can change .gitignore, and the files that Muster copied in often hold credentials. */
export function requireNoneCopied(changed: string[], included: string[] = []): void {
  const copied = changed.filter((name) =>
    included.some((each) => (each.endsWith('/') ? name.startsWith(each) : name === each)),
  );
  if (copied.length)
    throw new Error(
      `${someOf(copied)} was copied in as an ignored file, and would be committed. Ignore it again, or delete it.`,
    );
}

/** The messages of the commits that a worktree has and its base lacks, the oldest first. */
export async function messagesSince(git: Git, base: string): Promise<string[]> {
  const args = ['log', '-z', '--reverse', '--no-merges', '--no-show-signature', '-100', '--format=%B'];
  return (await git.names(...args, `refs/heads/${base}..HEAD`, '--')).map((text) => text.trim());
}

export const firstLine = (text: string): string => text.trim().split('\n', 1)[0]!;

/** The one commit's own subject, or else the title of the first session there, as far as a subject holds it. */
export function subjectFor(messages: string[], dirty: boolean, sessions: Entry[], name: string): string {
  if (messages.length === 1 && !dirty) return firstLine(messages[0]!);
  const [first] = sessions.toSorted((a, b) => a.createdAt - b.createdAt);
  const title = first ? titleOf(first).replace(/^((Fork|Handoff): )+/, '') : firstLine(messages[0] ?? name);
  const sentence = title.replace(/(?<=\S{2})[.!?](\s.*)?$/, '');
  return sentence.length <= SUBJECT_CHARACTERS
    ? sentence
    : cut(sentence, SUBJECT_CHARACTERS + 1).replace(/[\s,;:]+\S*$/, '');
}

/** A squash keeps what the commits said. A message that has a body of its own stays as it is. */
export function squashMessage(message: string, messages: string[]): string {
  if (message.trim().includes('\n') || !messages.length) return message;
  if (messages.length === 1 && firstLine(messages[0]!) === message.trim()) return messages[0]!;
  return [message, ...messages.map((each) => `* ${each}`)].join('\n\n');
}
