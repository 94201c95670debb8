// What a worktree has to land or to push.
import { someOf } from '../../../protocol/changes.ts';
import { cut } from '../../../protocol/text.ts';
import { unfinishedIn } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { requireReadableNames, type Status, statusOf } from '../../base/git/status.ts';
import { type Edits, editsOf } from '../../base/git/trees.ts';
import { type Entry, titleOf } from '../../sessions/entry.ts';
import type { Worktrees } from '../worktrees/index.ts';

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

/** Throws with the cause unless the worktree is at rest, and one commit could take all that is uncommitted. */
export async function workIn(git: Git, base: string, occupants: Worktrees['occupants']): Promise<Work> {
  occupants.requireNoTurn(git.folder);
  await Promise.all([occupants.requireSaved(git.folder), requireSettled(git.folder)]);
  const status = await statusOf(git);
  if (status.branch === base)
    throw new Error(`It has its base, ${base}, checked out. Switch it to a branch of its own first.`);
  requireReadableNames([...status.dirty.keys()]);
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

/** Throws if any commit that the base lacks has a copied file, also one that a later commit took out again. */
export async function requireNoneCopiedEver(git: Git, base: string, included: string[] = []): Promise<void> {
  if (!included.length) return;
  const args = ['log', '-1', '--full-history', '--no-show-signature', '--format=%h', `refs/heads/${base}..HEAD`];
  const commit = await git.line(...args, '--', ...included);
  if (commit)
    throw new Error(
      `Its commit ${commit} has a file that was copied in as an ignored one. Take that out of its history, or land it by squash.`,
    );
}

export const mergeAfterLanding = (base: string): string => `Merge ${base} after landing`;

/** The merge that followed the worktree's last squash, unless that was undone. All before it has landed. */
export async function lastLanding(git: Git, base: string): Promise<string | undefined> {
  const args = ['rev-list', '-1', '--parents', '--first-parent', '--merges', '-F', `--grep=${mergeAfterLanding(base)}`];
  const [merge, , landed] = (await git.line(...args, `refs/heads/${base}..HEAD`, '--')).split(' ');
  return landed && (await git.isAncestor(landed, `refs/heads/${base}`)) ? merge : undefined;
}

/** The messages of a worktree's commits that have not landed, the oldest first. */
export async function messagesSince(git: Git, base: string): Promise<string[]> {
  const args = ['log', '-z', '--reverse', '--no-merges', '--no-show-signature', '-100', '--format=%B', 'HEAD', '--not'];
  const known = [`refs/heads/${base}`, (await lastLanding(git, base)) ?? []].flat();
  return (await git.names(...args, ...known, '--')).map((text) => text.trim());
}

export const firstLine = (text: string): string => text.trim().split('\n', 1)[0]!;

/** The title of the first session in a worktree, if there is one. */
export function taskOf(sessions: Entry[]): string | undefined {
  const [first] = sessions.toSorted((a, b) => a.createdAt - b.createdAt);
  return first && titleOf(first).replace(/^((Fork|Handoff): |#\d )+/, '');
}

/** The first sentence of a title, as far as a subject holds it. */
export function subjectFrom(title: string): string {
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
