// Bringing a worktree's work into its base: checks, landings and pull requests.
import type { LandRequest, WorktreeMethods, WorktreeOutcome } from '../../../protocol/worktrees.ts';
import type { Database } from '../../base/database.ts';
import { branchOf } from '../../base/git/checkouts.ts';
import { Git } from '../../base/git/run.ts';
import { logError } from '../../base/log.ts';
import { runShell } from '../../base/processes/shell.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import { Cancelled, refusing, type Worktrees } from '../worktrees/index.ts';
import { Lander } from './lander.ts';
import { Notes } from './notes.ts';
import { createPullRequest, listPullRequests } from './pullRequests.ts';
import { LandingQueue } from './queue.ts';
import { conflict, failedCheck } from './refusals.ts';

export function landingFeature(db: Database, windows: Windows, worktrees: Worktrees, mask: Mask): Feature {
  const { survey, settings, occupants, records, checkouts } = worktrees;
  const notes = new Notes(db, survey.publish);
  const lander = new Lander(worktrees, notes, mask);
  const queue = new LandingQueue(db, worktrees, notes, lander);
  /** The checks that run in a worktree itself. */
  const checks = new Map<string, AbortController>();

  windows.on('ready', (window) => {
    for (const path of notes.folders()) if (notes.of(path).unheard) announce(path, notes.of(path).unheard!);
    queue.resume(window.caller({ unattended: true }), announce).catch(logError);
  });
  survey.addFields(({ path, branch, standing }, { look }, { tips }) => {
    const { check, refusal, prompt, landed, pullRequest } = notes.of(path);
    const outdated = check?.tree !== look?.tree;
    // A refusal outlasts the landing of other work for as long as its conflict or its failed check does.
    const stands =
      refusal?.baseTip === look?.baseTip || !!standing?.conflicts.length || (check?.passed === false && !outdated);
    const isCurrent = !!refusal && refusal.head === look?.head && refusal.tree === look?.tree && stands;
    return {
      doing: queue.doing(path) ?? (checks.has(path) ? 'Checking' : undefined),
      check: check && { passed: check.passed, at: check.at, outdated },
      refusal: isCurrent ? refusal.reason : undefined,
      fixable:
        !!standing?.conflicts.length ||
        (!!prompt && (isCurrent || (check?.passed === false && !outdated))) ||
        undefined,
      undoable: (landed && tips.get(branchOf(landed.base.ref)) === landed.base.after) || undefined,
      pullRequest: pullRequest?.branch === branch ? pullRequest : undefined,
    };
  });

  function announce(path: string, result: WorktreeOutcome<'landed'>): void {
    const [latest] = windows
      .all()
      .filter(({ setup, present }) => setup && present)
      .toSorted((a, b) => b.focusedAt - a.focusedAt);
    latest?.tell.announceLanding(path, result);
    notes.update(path, { unheard: latest ? undefined : result });
  }

  /** The question about the check comes before the queue, which goes on without a window. */
  async function prepare(request: LandRequest, caller: Caller): Promise<LandRequest & { project: string }> {
    const { path, project } = (await survey.find(request.path, caller)).row;
    await settings.command(project, 'check', caller);
    return { ...request, path, project };
  }

  async function land(
    requests: LandRequest[],
    window: EditorWindow,
    caller: Caller,
  ): Promise<WorktreeOutcome<'landed'>[]> {
    const prepared = await Promise.allSettled(requests.map((request) => prepare(request, caller)));
    const ends = queue.add(
      prepared.flatMap((each) => (each.status === 'fulfilled' ? each.value : [])),
      caller,
    );
    return Promise.all(
      prepared.map(async (each) => {
        const result = await refusing(
          'landed',
          each.status === 'fulfilled' ? ends.shift()! : Promise.reject(each.reason),
        );
        const isHeard = windows.all().includes(window) && (await window.answers());
        if (each.status === 'fulfilled' && !isHeard) announce(each.value.path, result);
        return result;
      }),
    );
  }

  async function runCheck(given: string, caller: Caller): Promise<ReturnType<WorktreeMethods['runCheck']>> {
    const {
      row: { path, project, variables, missing },
      look,
    } = await survey.find(given, caller);
    if (missing) throw new Error('Its folder was deleted. Restore it first.');
    const { check: command } = records.choices(project);
    if (!command) return null;
    occupants.requireNoTurn(path);
    if (checks.has(path)) throw new Error('Its check is already running.');
    const [cancel, tree] = [new AbortController(), look?.tree];
    checks.set(path, cancel);
    survey.publish();
    try {
      const { code, output } = await runShell(command, {
        cwd: path,
        env: { ...caller.context.env, ...variables },
        signal: cancel.signal,
      });
      const prompt = code ? failedCheck(command, output).prompt : undefined;
      notes.update(path, { check: { passed: !code, at: Date.now(), tree }, output, prompt, refusal: undefined });
      return code ? 'failed' : 'passed';
    } catch (error) {
      if (error instanceof Cancelled) return 'cancelled';
      throw error;
    } finally {
      checks.delete(path);
      survey.publish();
    }
  }

  return {
    methods: (window) => ({
      land: (requests, how) => land(requests, window, window.caller(how)),
      async commitSubject(path) {
        const found = await survey.find(path, window.caller());
        // The person learns of this before they write a message.
        occupants.requireNoTurn(found.git.folder);
        return lander.subject(found);
      },
      cancelLanding(paths) {
        for (const path of paths) {
          queue.cancel(path);
          checks.get(path)?.abort(new Cancelled());
        }
      },
      undoLanding: (path) => refusing('undone', queue.undo(path, window.caller())),
      runCheck: (path) => runCheck(path, window.caller()),
      checkOutput: (path) => notes.of(path).output ?? '',
      fixPrompt(path) {
        const { base, standing, fixable } = survey.rowOf(path) ?? {};
        if (!fixable) throw new Error('It has no conflict and no failure now.');
        return standing?.conflicts.length ? conflict(base!, standing.conflicts).prompt : notes.of(path).prompt!;
      },
      async createPullRequest(path, title) {
        const found = await survey.find(path, window.caller());
        const made = await checkouts.hold(found.row.path, () => createPullRequest(found, title, worktrees));
        notes.update(found.row.path, { pullRequest: { ...made, branch: found.row.branch! } });
        return made;
      },
      async checkPullRequests(project) {
        await survey.requireTrust(project, window.caller());
        const listed = await listPullRequests(new Git(project, window.caller().context.env));
        const rows = survey.all().filter((row) => row.project === project && listed.has(row.branch ?? ''));
        for (const { path, branch = '' } of rows)
          notes.update(path, { pullRequest: { ...listed.get(branch)!, branch } });
        return rows.length;
      },
    }),
    busy: () => queue.busy || checks.size > 0,
    start: () => notes.tidy((path) => !!records.get(path)),
    stop: () => queue.stop(),
  };
}
