// Worktrees: making one at a session's first launch, setting it up, and knowing how each stands.
import type { Args } from '../../../protocol/intents.ts';
import type { SessionRow } from '../../../protocol/session.ts';
import { logError } from '../../base/log.ts';
import type { Database } from '../../base/database.ts';
import { branchTips, exists } from '../../base/git/checkouts.ts';
import { Git } from '../../base/git/run.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import { type Entry, topOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import { Locks } from './locks.ts';
import { Maker } from './maker.ts';
import { Occupants } from './occupants.ts';
import { isInRepository, PlannedWorktrees } from './plans.ts';
import { WorktreeRecords, variablesOf } from './records.ts';
import { Settings } from './settings.ts';
import { Setups } from './setups.ts';
import { Survey } from './survey.ts';

export { copyIncluded } from './include.ts';
export { Locks } from './locks.ts';
export { deleteOwnCheckout, setAsideIfTouched } from './deleting.ts';
export { freeBranches } from './names.ts';
export { Cancelled, refusing } from './outcome.ts';
export { isInRepository, type Plan } from './plans.ts';
export { homeOfWorktrees, type Made, REMOVED_REFS, variablesOf } from './records.ts';
export type { Found } from './survey.ts';

const MOST_BRANCHES = 200;
const GONE = {
  removed: 'Its worktree is gone. Restore it to go on.',
  deleted: 'Its worktree was deleted for good. Hand it off to go on.',
};

/** What other features may use. */
export interface Worktrees {
  records: WorktreeRecords;
  maker: Maker;
  plans: PlannedWorktrees;
  settings: Settings;
  survey: Survey;
  occupants: Occupants;
  /** Held while a repository's list of worktrees changes. */
  repositories: Locks;
  /** Held while Muster changes a checkout. Launches and prompts there wait for it. */
  checkouts: Locks;
}

interface Needs {
  db: Database;
  list: SessionList;
  places: Places;
  trust: Trust;
  launcher: Launcher;
  states: States;
  conversations: Conversations;
  queues: Queues;
  turns: Turns;
  windows: Windows;
  /** Muster's storage folder. */
  folder: string;
}

export function worktreesFeature(needs: Needs): Feature & { worktrees: Worktrees } {
  const { db, list, places, trust, launcher, states, conversations, queues, turns, windows } = needs;
  const [records, repositories, checkouts] = [new WorktreeRecords(db), new Locks(), new Locks()];
  const settings = new Settings(records);
  const maker = new Maker(records, settings, repositories);
  const survey = new Survey(list, trust, windows, records, needs.folder);
  const plans = new PlannedWorktrees(db, list, launcher, queues, records, maker, survey);
  const setups = new Setups(records, settings, survey.touch);
  const occupants = new Occupants(list, places, states, conversations, windows, plans);

  const mayPlan = (entry: Entry): boolean =>
    !entry.nativeId &&
    !entry.forkOf &&
    states.of(entry.key).process.value === 'stopped' &&
    isInRepository(entry) &&
    (!!plans.of(entry.key) || !entry.firstPrompt || !entry.worktree);

  function goneOf({ worktree, host }: Entry): SessionRow['worktreeGone'] {
    const [state, row] = [host ? undefined : records.get(worktree)?.state, survey.rowOf(worktree)];
    if (row) return row.missing && row.ours ? 'removed' : undefined;
    return state === 'removed' || state === 'deleted' ? state : undefined;
  }

  /** Waits while Muster changes the session's checkout, and throws if that is gone. */
  async function enter(key: string): Promise<void> {
    await checkouts.passed(topOf(list.get(key)));
    const { worktree = '' } = list.get(key);
    const state = records.get(worktree)?.state;
    if (state && !(await exists(worktree))) throw new Error(GONE[state === 'deleted' ? state : 'removed']);
  }

  async function prepare(key: string, caller: Caller, signal?: AbortSignal): Promise<Record<string, string>> {
    await plans.carryOut(key, caller);
    await enter(key);
    const made = records.ready(list.get(key).worktree);
    if (!made) return {};
    if (made.setupDue) await launcher.preflight(list.get(key), caller);
    await setups
      .complete(made, caller, signal)
      .finally(() => records.choices(made.project).setup && plans.markUsed(key));
    return variablesOf(made);
  }

  function plan(key: string, { chosen, ...parts }: Args<'planWorktree'>): void {
    const entry = list.get(key);
    if (!mayPlan(entry)) throw new Error('This session has begun, so it stays where it is.');
    // A handoff carries on from the files as they are.
    const before = plans.of(key) ?? { bring: entry.origin?.type === 'handoff' };
    const { name, base, bring } = { ...before, ...parts };
    db.transaction(() => {
      if (chosen !== undefined && !entry.worktree && !entry.origin)
        records.choose(entry.project, { inWorktree: chosen });
      const next = { name: name?.trim() || undefined, base: (!bring && base) || undefined, bring: bring || undefined };
      plans.set(key, (chosen ?? plans.of(key)) ? next : undefined);
    });
  }

  launcher.beforeLaunch(prepare);
  turns.beforeTurn((key) => enter(key).then(() => plans.tellOfMove(key)));
  turns.turnEnded((key, { sentAt, outcome }) => {
    const { project, worktree } = list.get(key);
    const conversation = conversations.peek(key);
    // Interrupting the prompt that waits for a setup ends the setup too.
    const waited = conversation?.process.state === 'starting' && (plans.of(key) ?? records.ready(worktree)?.setupDue);
    if (waited && outcome === 'interrupted') queueMicrotask(() => void conversation.release().catch(logError));
    if (!worktree || !sentAt) return;
    setups.hide(worktree);
    survey.lookSoon(project, worktree);
  });
  windows.on('ready', ({ setup }) => void (setup?.context.trusted && maker.recover(setup.context.env)));

  return {
    worktrees: { records, maker, plans, settings, survey, occupants, repositories, checkouts },
    methods: (window) => ({
      worktrees: () => survey.lookAtAll(),
      repositorySettings: (project) => records.choices(project),
      async changeSetting(project, which) {
        await survey.requireTrust(project, window.caller());
        await settings.change(project, which, window.caller());
      },
    }),
    intents: {
      planWorktree: ({ key }, args) => plan(key, args),
      async baseChoices({ key, caller }) {
        const entry = list.get(key);
        if (entry.host || !(await survey.isTrusted(entry.project, caller))) return { branches: [] };
        const git = new Git(topOf(entry), caller.context.env);
        const [tips, own] = await Promise.all([branchTips(git), git.ask('branch', '--show-current')]);
        const others = [...tips.keys()].filter((name) => name !== own);
        return { own, branches: others.slice(0, MOST_BRANCHES) };
      },
      skipSetup({ key, caller }) {
        const { worktree = '' } = list.get(key);
        if (!records.get(worktree)?.setupDue) return;
        setups.skip(worktree);
        queues.apply(key, { type: 'resume' });
        conversations.of(key).runner.run(caller);
      },
    },
    row({ entry }) {
      const setup = setups.of(entry.worktree);
      return setup?.state === 'running' ? { preview: `Setting up: ${setup.command}` } : { worktreeGone: goneOf(entry) };
    },
    refusals({ entry }) {
      const gone = goneOf(entry);
      return gone ? [{ actions: ['prompt', 'fork', 'terminal'], reason: GONE[gone] }] : [];
    },
    page: ({ entry }) => ({
      newWorktree: mayPlan(entry) ? { ...plans.of(entry.key), chosen: !!plans.of(entry.key) } : null,
      worktree: (!entry.host && !plans.of(entry.key) && survey.rowOf(entry.worktree)) || null,
      setup: setups.of(entry.worktree) ?? null,
    }),
    overview: () => ({ worktrees: survey.all() }),
    busy: () => repositories.busy || checkouts.busy,
    start: () => survey.start(),
    stop: () => survey.stop(),
  };
}
