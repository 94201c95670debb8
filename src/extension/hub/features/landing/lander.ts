// One landing, from the first refusal to the moment that the base has moved.
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { type LandHow, type LandRequest, nameOf } from '../../../protocol/worktrees.ts';
import { commonFolder } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { treeWith, withoutTrace } from '../../base/git/trees.ts';
import { logError } from '../../base/log.ts';
import { runShell } from '../../base/processes/shell.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import { copyIncluded, type Found, variablesOf, type Worktrees } from '../worktrees/index.ts';
import { moveForward, requireSameHolder, withIndex } from './move.ts';
import type { Landing, Notes } from './notes.ts';
import { baseMove, mergeWork, type Proposal, propose } from './proposal.ts';
import { failedCheck, Fixable } from './refusals.ts';
import { hooksOf, Rehearsal } from './rehearsal.ts';
import {
  firstLine,
  lastLanding,
  mergeAfterLanding,
  messagesSince,
  requireIdentity,
  requireNoneCopiedEver,
  squashMessage,
  subjectFrom,
  taskOf,
  workIn,
} from './work.ts';

/** A rehearsal takes its ports from here, since the worktree's own may be in use. */
const [FIRST_PORT, PORT_BLOCKS] = [19_000, 100];
const CHANGED = 'The worktree has changed meanwhile. Land it again.';

export interface Progress {
  signal: AbortSignal;
  doing(what: string): void;
  /** Stores the moves before they begin, so that a kill cannot leave them half done. */
  begin(landing: Landing): void;
}

export class Lander {
  private rehearsals = 0;

  constructor(
    private readonly worktrees: Worktrees,
    private readonly notes: Notes,
    private readonly mask: Mask,
  ) {}

  /** The subject of its only commit, or else one from the task, which as a prompt may hold a credential. */
  async subject({ row, git }: Found): Promise<string> {
    const messages = row.base ? await messagesSince(git, row.base) : [];
    if (messages.length === 1 && row.standing?.ahead === 1 && !row.standing.dirty) return firstLine(messages[0]!);
    const task = taskOf(this.worktrees.occupants.of(row.path)) ?? firstLine(messages[0] ?? nameOf(row));
    return subjectFrom((await this.mask([task]))[0]!);
  }

  /** Throws with the cause if it refuses, and has then changed no branch, index or file. */
  async land(found: Found, request: LandRequest, progress: Progress): Promise<Landing> {
    const { occupants, records, checkouts } = this.worktrees;
    const {
      git,
      row: { base, missing, project, standing },
    } = found;
    if (missing) throw new Error('Its folder was deleted. Restore it first.');
    if (!base) throw new Error('It has no base branch to land in.');
    if (standing?.merged) throw new Error(`It is already merged into ${base}.`);
    await requireIdentity(git);
    const made = records.get(git.folder);
    if ((request.how ?? 'squash') !== 'squash') await requireNoneCopiedEver(git, base, made?.included);
    const [common, scratch] = [await commonFolder(git), await fs.mkdtemp(path.join(os.tmpdir(), 'muster-'))];
    const { work, baseTip, own } = await withoutTrace(git, common, scratch)
      .then((quiet) => propose(quiet, base, occupants, made))
      .finally(() => fs.rm(scratch, { recursive: true, force: true }));

    // Only now do the trees go into the repository.
    const proposal = await mergeWork(git, work, base, baseTip);
    if (proposal.own !== own) throw new Error(CHANGED);
    const after = await this.rehearse(found, proposal, request, progress);
    const ownAfter = await this.branchAfter(git, proposal, after, request.how ?? 'squash', base);
    progress.doing('Landing');
    return checkouts.hold(git.folder, async () => {
      if ((await git.commitOf(`refs/heads/${base}`)) !== baseTip)
        throw new Error(`${base} has moved meanwhile. Land it again.`);
      const now = await workIn(git, base, occupants);
      if (now.head !== work.head || (await treeWith(git, now.head, now.edits)) !== own) throw new Error(CHANGED);
      const landing: Landing = {
        project,
        base: await withIndex(git, await baseMove(git, base, baseTip, after, occupants, made)),
        worktree: await withIndex(git, {
          folder: git.folder,
          ref: 'HEAD',
          before: work.head,
          after: ownAfter,
          taken: now.edits,
          treeBefore: own,
        }),
      };
      progress.signal.throwIfAborted();
      progress.begin(landing);
      await this.complete(git.in(project), landing);
      return landing;
    });
  }

  /** Makes those of the moves that are not made yet. The landing stands once the base has moved. */
  async complete(git: Git, { base, worktree }: Landing): Promise<void> {
    const why = `land: ${path.basename(worktree.folder!)}`;
    const tip = await git.commitOf(base.ref);
    if (tip === base.before)
      await this.worktrees.checkouts.hold(base.folder ?? base.ref, async () => {
        await requireSameHolder(git, base);
        await moveForward(git, base, why);
      });
    else if (!tip || !(await git.isAncestor(base.after, tip)))
      throw new Error('Its base has moved meanwhile. Land it again.');
    const head = await git
      .in(worktree.folder!)
      .commitOf('HEAD')
      .catch(() => undefined);
    if (head === worktree.before) await moveForward(git, worktree, why).catch(logError);
  }

  /** Checks and commits the merged result, and returns the commit. */
  private async rehearse(found: Found, proposal: Proposal, request: LandRequest, progress: Progress): Promise<string> {
    const { records, repositories } = this.worktrees;
    const {
      row: { project, base },
      git,
    } = found;
    const [{ work, baseTip, own, merged }, { how = 'squash' }] = [proposal, request];
    const [check, hooks] = [records.choices(project).check ?? '', await hooksOf(git.in(project))];
    const typed = request.message?.trim() || (await this.subject(found));
    const message = how === 'squash' ? squashMessage(typed, await messagesSince(git, base!)) : typed;
    const isUncommitted = own !== (await git.line('rev-parse', `${work.head}^{tree}`));
    const rehearsal = new Rehearsal(
      git.in(project),
      !!check || hooks.any || how !== 'squash',
      hooks.folder,
      progress.signal,
    );
    const env = { ...git.env, ...variablesOf({ project, port: FIRST_PORT + 10 * (this.rehearsals++ % PORT_BLOCKS) }) };
    const run = (command: string): ReturnType<typeof runShell> =>
      runShell(command, { cwd: rehearsal.git.folder, env, signal: progress.signal });
    const runCheck = async (): Promise<void> => {
      progress.doing('Checking');
      const { code, output } = await run(check);
      this.notes.update(git.folder, {
        check: { passed: !code, at: Date.now(), tree: found.look?.tree },
        output,
      });
      if (code) throw failedCheck(check, output, merged === own ? undefined : base);
    };
    try {
      await repositories.hold(project, () => rehearsal.open(baseTip));
      if (check || hooks.any) {
        progress.doing('Setting up to land');
        await rehearsal.set(baseTip, merged);
        await this.equip(rehearsal.git, found, work.status.ignored, run);
      }
      if (check) await runCheck();
      const after = await rehearsal.commit({
        how,
        baseTip,
        head: work.head,
        uncommitted: isUncommitted ? own : undefined,
        landedUpTo: how === 'rebase' ? await lastLanding(git, base!) : undefined,
        merged,
        message,
      });
      // A hook can change what is committed.
      if (check && (await git.line('rev-parse', `${after}^{tree}`)) !== merged)
        await rehearsal.set(after).then(runCheck);
      return after;
    } finally {
      await fs.rm(rehearsal.git.folder, { recursive: true, force: true, maxRetries: 3 }).catch(logError);
      await repositories.hold(project, () => rehearsal.close()).catch(logError);
    }
  }

  /** With a setup command the rehearsal installs its own dependencies, and without one it gets copies of the worktree's. */
  private async equip(
    git: Git,
    { row }: Found,
    ignored: string[],
    run: (command: string) => ReturnType<typeof runShell>,
  ): Promise<void> {
    const { records } = this.worktrees;
    const { setup } = records.choices(row.project);
    const wanted = (name: string): boolean =>
      !setup || !name.endsWith('/') || !!records.get(row.path)?.included?.includes(name);
    await copyIncluded(row.path, git, { names: ignored.filter(wanted) });
    const { code = 0, output = '' } = setup ? await run(setup) : {};
    if (code)
      throw new Fixable(
        `The setup "${setup}" failed on the merged result.`,
        failedCheck(setup!, output).prompt,
        output,
      );
  }

  /**
   * Where the worktree's branch goes, so that work can go on there and land again. A squash keeps the branch's own commits,
   * under a merge with what landed.
   */
  private async branchAfter(
    git: Git,
    { work: { head } }: Proposal,
    after: string,
    how: LandHow,
    base: string,
  ): Promise<string> {
    if (how !== 'squash' || (await git.isAncestor(head, after))) return after;
    const signs = (await git.ask('config', '--type=bool', 'commit.gpgSign')) === 'true' ? ['-S'] : [];
    const args = ['commit-tree', ...signs, '-p', head, '-p', after, '-m', mergeAfterLanding(base), `${after}^{tree}`];
    return (await git.run(args, { asPerson: true })).trim();
  }
}
