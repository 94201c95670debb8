// What the overview can do with sessions, and why it cannot.
import pLimit from 'p-limit';
import { type BulkAction, type OverviewAction, type SessionCommand, type Summary } from '../../protocol/overview.ts';
import { refusalOf, type SessionRow } from '../../protocol/session.ts';
import { messageOf } from '../../protocol/text.ts';
import { hasWork } from '../../protocol/worktrees.ts';
import { canBeSeen, OFFERED } from '../commands/availability.ts';
import type { Parts } from '../parts.ts';
import type { SessionStore } from '../sessionStore.ts';
import { landAll } from '../worktrees/land.ts';
import { commandOf } from './inbox.ts';

const AT_ONCE = 4;
const CONTINUES = ['interrupted', 'error', 'paused', 'limit', 'budget'];

type Refusal = (row: SessionRow, store: SessionStore) => string | false | undefined;

const noPrompt: Refusal = (row) => refusalOf(row, 'prompt')?.reason;
const isWorking = ({ activity, process }: SessionRow): boolean =>
  activity.value === 'active' || activity.value === 'approval' || process.value === 'launching';

const REFUSALS: Record<BulkAction, Refusal> = {
  prompt: noPrompt,
  interrupt: (row) =>
    row.startsLater ? undefined : isWorking(row) ? refusalOf(row, 'stop')?.reason : 'No turn is running.',
  continue: (row, store) =>
    row.wait?.continues
      ? 'It goes on by itself.'
      : CONTINUES.includes(row.wait?.reason ?? '') || row.queuePaused
        ? noPrompt(row, store)
        : 'Nothing was interrupted or held.',
  land(row, store) {
    const worktree = store.worktreeOf(row);
    return worktree ? !hasWork(worktree) && 'Its worktree has nothing to land.' : 'It is not in a worktree.';
  },
  archive: ({ archived, request, activity }) =>
    archived ? 'It is archived already.' : (!!request || activity.value === 'approval') && 'It waits for an answer.',
  unarchive: ({ archived }) => !archived && 'It is not archived.',
  dismiss: (row) =>
    !canBeSeen(row) && (row.wait ? 'It waits for an answer. Snooze puts that off.' : 'It is not waiting for you.'),
  snooze: ({ wait }) => (!wait || !!wait.continues || !!wait.snoozed) && 'It is not waiting for you.',
  wake: ({ wait }) => !wait?.snoozed && wait?.continues !== 'muster' && 'It is not snoozed.',
};

const OFFERS: Record<SessionCommand, (row: SessionRow) => unknown> = {
  openSession: () => true,
  return: (row) => OFFERED.return(row) && row.owner !== 'muster',
  showChanges: ({ changes, worktree }) => changes ?? worktree,
  reviewSession: (row) => OFFERED.reviewChanges(row) && (row.changes ?? row.worktree),
  undoTurn: (row) => row.changes && !isWorking(row),
  setPurpose: () => true,
  linkTask: ({ claimed }) => claimed,
  endProcess: OFFERED.endProcess,
  sessionActions: () => true,
};

export const allowedFor = (row: SessionRow, store: SessionStore): OverviewAction[] =>
  [
    ...Object.entries(REFUSALS).filter(([, refusal]) => !refusal(row, store)),
    ...Object.entries(OFFERS).filter(([, offers]) => offers(row)),
  ].map(([name]) => name as OverviewAction);

const waitsForReset = ({ wait }: SessionRow): boolean => (wait?.resetsAt ?? 0) > Date.now();

export const continueLabel = (row: SessionRow): string =>
  waitsForReset(row)
    ? 'Continue at Reset'
    : row.wait?.reason === 'budget'
      ? 'Go On'
      : row.wait?.reason === 'error'
        ? 'Try Again'
        : 'Continue';

type Said = { title: string; reason: string };

const byReason = (said: Said[]): Summary['refused'] =>
  [...Map.groupBy(said, ({ reason }) => reason)].map(([reason, all]) => ({
    reason,
    titles: all.map(({ title }) => title),
  }));

/** Goes on after a failure, and gathers the failures by cause. Where `work` gives a text, that is a remark. */
async function summarize(
  store: SessionStore,
  keys: string[],
  work: (row: SessionRow) => Promise<unknown>,
): Promise<Summary> {
  const [failures, remarks]: [Said[], Said[]] = [[], []];
  const done: string[] = [];
  await pLimit(AT_ONCE).map(keys, async (key) => {
    const row = store.get(key);
    try {
      if (!row) throw new Error('Muster no longer has this session.');
      const remark = await work(row);
      if (typeof remark === 'string') remarks.push({ title: row.title, reason: remark });
      done.push(key);
    } catch (error) {
      failures.push({ title: row?.title ?? 'Removed', reason: messageOf(error) });
    }
  });
  return { done, refused: byReason(failures), remarks: byReason(remarks) };
}

/** Null if the person cancelled. */
export async function actOnMany(
  parts: Parts,
  keys: string[],
  action: BulkAction,
  { text = '', until }: { text?: string; until?: number },
): Promise<Summary | null> {
  const { store, hub } = parts;
  const { act } = hub.call;
  const landable =
    action === 'land' ? keys.flatMap((key) => store.get(key) ?? []).filter((row) => !REFUSALS.land(row, store)) : [];
  const worktrees = [...new Set(landable.map((row) => store.worktreeOf(row)!))];
  const landed = worktrees.length ? await landAll(parts, worktrees) : [];
  if (!landed) return null;
  const work: Record<BulkAction, (row: SessionRow) => Promise<unknown>> = {
    prompt: ({ key }) => act(key, 'send', { text, images: [], keepsDraft: true }),
    interrupt: ({ key }) => act(key, 'interrupt', {}),
    continue(row) {
      if (waitsForReset(row)) return act(row.key, 'continueAtReset', { on: true });
      const { reason = 'paused' } = row.wait ?? {};
      return act(
        row.key,
        reason === 'budget'
          ? 'passBudget'
          : CONTINUES.includes(reason) && reason !== 'paused'
            ? 'continueTurn'
            : 'resumeQueue',
        {},
      );
    },
    async land(row) {
      const result = landed[worktrees.findIndex(({ path }) => path === row.worktree)];
      if (result?.outcome !== 'landed') throw new Error(result?.reason ?? 'It had nothing to land.');
      if (row.wait?.reason === 'finished') await act(row.key, 'markSeen', {});
    },
    archive: ({ key }) => act(key, 'archive', { archived: true }),
    unarchive: ({ key }) => act(key, 'archive', { archived: false }),
    dismiss: ({ key }) => act(key, 'markSeen', {}),
    snooze: ({ key }) => act(key, 'snooze', { on: true, until }),
    wake: ({ key, wait }) =>
      wait?.snoozed ? act(key, 'snooze', { on: false }) : act(key, 'continueAtReset', { on: false }),
  };
  // The state that the person saw decides, since acting on one session can change another.
  const refusals = new Map(
    keys.map((key) => [
      key,
      !landable.some((row) => row.key === key) && store.get(key) && REFUSALS[action](store.get(key)!, store),
    ]),
  );
  return summarize(store, keys, async (row) => {
    const refusal = refusals.get(row.key);
    if (refusal) throw new Error(refusal);
    return work[action](row);
  });
}

/** Each gets the choice that grants nothing beyond this one call. */
export function answerAll(
  { store, hub }: Parts,
  requests: { key: string; requestId: string }[],
  allow: boolean,
): Promise<Summary> {
  const shown = new Map(requests.map(({ key, requestId }) => [key, requestId]));
  return summarize(store, [...shown.keys()], async (row) => {
    const { key, request } = row;
    if (!request || request.id !== shown.get(key)) throw new Error('That request was already answered.');
    const choice = commandOf(row) && request.choices.find(({ allows, detail }) => allows === allow && !detail);
    if (!choice) throw new Error('That request must be answered by itself.');
    await hub.call.act(key, 'answer', { requestId: request.id, answer: { choice: choice.id } });
  });
}
