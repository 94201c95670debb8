// Takes a landing back, while the base has not moved on.
import { branchOf, exists } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { statusOf } from '../../base/git/status.ts';
import { namesBetween } from '../../base/git/trees.ts';
import { logError } from '../../base/log.ts';
import type { Worktrees } from '../worktrees/index.ts';
import { inTheWay, type Move, moveBack, NO_EDITS, ownFiles, requireSameHolder } from './move.ts';
import type { Landing } from './notes.ts';
import { baseCheckout, overlap } from './proposal.ts';

const WHY = 'undo landing';

async function blockedIn(git: Git, { after, treeBefore }: Move): Promise<string[]> {
  return inTheWay(git.folder, ownFiles(await statusOf(git)), await namesBetween(git, after, treeBefore));
}

/** Throws with the cause unless the base can go back now. Returns the landing with the base's checkout as it is now. */
export async function planUndo(git: Git, landing: Landing, { occupants }: Worktrees): Promise<Landing> {
  const { ref, before, after, folder } = landing.base;
  const base = branchOf(ref);
  if ((await git.commitOf(ref)) !== after)
    throw new Error(`${base} has moved on since that landing. Undo any later landing first, or use "git revert".`);
  const pushedTo = await git.line(
    'for-each-ref',
    '--count=1',
    '--format=%(refname:short)',
    '--contains',
    after,
    `refs/remotes/*/${base}`,
  );
  if (pushedTo) throw new Error(`That landing has been pushed to ${pushedTo}. Use "git revert" instead.`);
  occupants.requireNoTurn(landing.worktree.folder!);
  const there = await baseCheckout(git, base, await namesBetween(git, before, after), occupants);
  // The uncommitted files that the landing replaced come back only where they were, and only while git has them.
  const returns =
    there?.folder === folder &&
    (await git.ask('rev-parse', '--verify', '--quiet', `${landing.base.treeBefore}^{tree}`));
  const move = returns ? landing.base : { ...landing.base, folder: there?.folder, taken: NO_EDITS, treeBefore: before };
  const blocked = there ? await blockedIn(there, move) : [];
  if (blocked.length) throw overlap(blocked, there!.folder);
  return { ...landing, base: move };
}

/** A worktree that has gone on since stays as it is. Its branch has the landed work, so it can land again. */
export async function completeUndo(git: Git, { base, worktree }: Landing, { checkouts }: Worktrees): Promise<void> {
  const tip = await git.commitOf(base.ref);
  if (tip === base.after)
    await checkouts.hold(base.folder ?? base.ref, () =>
      requireSameHolder(git, base).then(() => moveBack(git, base, WHY)),
    );
  else if (tip !== base.before) throw new Error('Its base has moved on meanwhile.');
  const own = git.in(worktree.folder!);
  await checkouts
    .hold(own.folder, async () => {
      if (!(await exists(own.folder)) || (await own.commitOf('HEAD')) !== worktree.after) return;
      const isHalfDone = !(await own.ask('diff-index', '--cached', '--name-only', worktree.treeBefore));
      if (isHalfDone || !(await blockedIn(own, worktree)).length) await moveBack(git, worktree, WHY);
    })
    .catch(logError);
}
