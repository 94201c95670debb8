// Takes the snapshots around a turn, and records what the turn changed.
import { EventEmitter } from 'node:events';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Credit, someOf } from '../../../protocol/changes.ts';
import { LIMITS, megabytes } from '../../../protocol/limits.ts';
import { messageOf } from '../../../protocol/text.ts';
import { isInside } from '../../../system/paths.ts';
import { logError } from '../../base/log.ts';
import { poll, within } from '../../base/timing.ts';
import type { Step } from '../../history/steps.ts';
import type { Summary } from '../../history/summary.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Comparison, Snapshots } from '../snapshots/index.ts';
import type { Activity } from './activity.ts';
import { creditOf } from './credit.ts';
import type { EditCalls } from './editCalls.ts';
import { checkoutOf, pathIn } from './folders.ts';
import type { TurnRecord, TurnRecords } from './records.ts';

/** The longest that a prompt waits for its snapshot. */
const WAIT_MS = 1500;
/** An agent can show that it is at work a moment before it writes the prompt. */
const PROMPT_MS = 2000;
const COMPARE_MS = 30_000;
const TOO_LATE = 'The snapshot took too long, and the agent had already begun.';

export interface RecorderNeeds {
  list: SessionList;
  history: ConversationHistory;
  snapshots: Snapshots;
  records: TurnRecords;
  activity: Activity;
  editCalls: EditCalls;
  /** The environment in which git runs. */
  env(): Promise<Record<string, string>>;
}

type Taken = Awaited<ReturnType<Snapshots['begin']>>;
interface Open {
  id: string;
  /** Resolves once its record is stored, or it is known to be outside a repository. */
  saved?: Promise<unknown>;
  /** Its first snapshot. */
  taken?: Promise<Taken | undefined>;
}
interface Closing {
  /** Its second snapshot, and all the recording that is still to be done for its session. */
  compared?: Promise<unknown>;
  recorded?: Promise<unknown>;
  /** The second snapshot holds later work: Muster did not see the turn end, or the next turn did not wait. */
  late: boolean;
}
type Beginning = Pick<TurnRecord, 'id' | 'key' | 'startedAt' | 'outside'>;

/** A turn's own messages, among those that run from before it to the present. */
function stepsOf({ startedAt, endedAt = Infinity, outside }: TurnRecord, all: Required<Step>[]): Required<Step>[] {
  const prompts = all.filter(({ kind }) => kind === 'user');
  // Muster sees another program's turn only once that has begun.
  const prompt = outside
    ? (prompts.find(({ at }) => at >= startedAt && at < Math.min(startedAt + PROMPT_MS, endedAt)) ??
      prompts.findLast(({ at }) => at < startedAt))
    : undefined;
  const start = prompt ? all.indexOf(prompt) : all.findIndex(({ at }) => at >= startedAt);
  const end = all.findIndex(({ kind, at }, index) => index > start && kind === 'user' && at >= endedAt);
  return start < 0 ? [] : all.slice(start, end < 0 ? undefined : end);
}

const showsEnd = ({ turn, turnAt = 0, promptAt = 0 }: Summary = {}, { startedAt, endedAt = 0 }: TurnRecord): boolean =>
  turn === 'open' ? promptAt >= endedAt : turnAt >= startedAt;

/** The snapshot came before the turn's first tool call, and holds no file that was written after its prompt. */
const cameFirst = ({ takenAt, changedAt }: Taken, steps: Required<Step>[]): boolean =>
  steps.length > 0 && changedAt < steps[0]!.at && steps.every(({ kind, at }) => kind !== 'tool' || at > takenAt);

/** Announces `stored` when something has been added to the store, and `totals` when what a session has changed is different. */
export class Recorder extends EventEmitter<{ stored: []; totals: [] }> {
  /** For each session, its running turn. */
  private readonly open = new Map<string, Open>();
  /** For each session, its last turn, until that is recorded. */
  private readonly closing = new Map<string, Closing>();

  constructor(private readonly needs: RecorderNeeds) {
    super();
  }

  /** Resolves once the snapshot is taken, or has taken too long. If `holds`, the agent does nothing until then. */
  async begin(turn: Beginning, holds: boolean): Promise<void> {
    const { list, records, snapshots, env } = this.needs;
    let waiting = holds;
    const saved = checkoutOf(list.get(turn.key).workdir).then((root) => {
      if (root) records.save({ ...turn, root });
      return root;
    });
    const taken = saved.then(async (root) => {
      if (!root) return undefined;
      await this.closing.get(turn.key)?.compared;
      const done = await snapshots.begin(turn.id, root, await env());
      if (waiting) records.update(turn.id, { inTime: true });
      return done;
    });
    this.open.set(turn.key, { id: turn.id, saved, taken });
    await Promise.race([taken.catch(() => {}), sleep(WAIT_MS, undefined, { ref: false })]);
    waiting = false;
    const last = this.closing.get(turn.key);
    if (holds && last?.compared) last.late = true;
  }

  end(key: string): void {
    const open = this.open.get(key);
    this.open.delete(key);
    if (open) this.close(key, open);
  }

  /** Settles the turns that the last hub left open. */
  recover(): void {
    for (const record of this.needs.records.unsettled()) {
      if (record.outside) this.needs.records.delete(record);
      else this.close(record.key, record, true);
    }
  }

  /** Resolves once every turn that has ended is recorded: of these sessions, or of all. */
  async settled(keys = [...this.closing.keys()]): Promise<void> {
    await Promise.all(keys.map((key) => this.closing.get(key)?.recorded));
  }

  /** Works out again what a session's turns come to. */
  async updateTotals(key: string): Promise<void> {
    const { list, records, snapshots, env } = this.needs;
    const changed = records.of(key).filter(({ counts }) => counts?.files);
    const ids = changed.filter(({ root }) => root === changed.at(-1)!.root).map(({ id }) => id);
    const totals = ids.length ? await snapshots.totals(ids, await env()) : undefined;
    if (list.find(key)) records.totals.set(key, totals?.files ? totals : undefined);
    this.emit('totals');
  }

  private close(key: string, { id, saved, taken }: Open, late = false): void {
    const { records, snapshots, env } = this.needs;
    const [endedAt, earlier] = [Date.now(), this.closing.get(key)?.recorded];
    // A first snapshot that is still under way is of no use now.
    const taking = within(0, Promise.resolve(taken), TOO_LATE);
    const compared = Promise.allSettled([saved, taking]).then(async () => {
      const record = records.find(id);
      if (!record) return undefined;
      records.update(id, { endedAt: record.endedAt ?? endedAt });
      await taking;
      return within(COMPARE_MS, snapshots.end(id, await env()), 'The snapshot after it took too long.');
    });
    const closing: Closing = { late };
    closing.compared = compared.catch(() => {}).then(() => (closing.compared = undefined));
    closing.recorded = Promise.allSettled([compared, earlier])
      .then(() => this.record(id, taking, compared, closing.late))
      .catch(logError)
      .finally(() => this.closing.get(key) === closing && this.closing.delete(key));
    this.closing.set(key, closing);
  }

  private async record(
    id: string,
    taking: Promise<Taken | undefined>,
    compared: Promise<Comparison | undefined>,
    late: boolean,
  ): Promise<void> {
    const { list, records, history } = this.needs;
    const record = records.find(id);
    if (!record || !list.find(record.key)) return;
    this.emit('stored');
    // An agent shows that it is idle a moment before it has written the end of its turn.
    if (record.outside) await poll(PROMPT_MS, () => showsEnd(list.find(record.key)?.summary, record));
    const steps = stepsOf(record, await history.steps(record.key, record.startedAt).catch(() => []));
    const call = steps.findLast(({ kind }) => kind === 'tool');
    const place = { promptId: steps.find(({ kind }) => kind === 'user')?.id, messageId: (call ?? steps.at(-1))?.id };
    try {
      const [taken, comparison] = [await taking, await compared];
      if (!record.inTime && !(taken && cameFirst(taken, steps))) throw new Error(TOO_LATE);
      const startedAt = Math.min(record.startedAt, steps[0]?.at ?? Infinity);
      const found = await this.credit({ ...record, startedAt }, comparison, late || !call);
      const { turn } = list.get(record.key).summary ?? {};
      const outcome = turn === 'failed' || turn === 'interrupted' ? turn : 'finished';
      records.update(id, { ...place, ...found, startedAt, outcome: record.outside ? outcome : undefined });
    } catch (error) {
      // A turn that ran elsewhere, or that called no tool, is not expected to have a snapshot.
      if (record.outside || !call) return records.delete(record);
      return records.update(id, { ...place, problem: messageOf(error) });
    }
    const { key, counts } = records.find(id) ?? {};
    if (key && counts?.files) await this.updateTotals(key);
  }

  private async credit(
    { id, key, root, startedAt, endedAt = Date.now() }: TurnRecord,
    comparison: Comparison | undefined,
    unsure: boolean,
  ): Promise<Pick<TurnRecord, 'counts' | 'notes'>> {
    const { list, snapshots, activity, editCalls, env } = this.needs;
    if (!comparison) return { counts: await snapshots.counts(id) };
    const { differences, leftOut, headMoved } = comparison;
    const edited = await editCalls.filesDuring(key, startedAt, endedAt);
    const periods = differences.length ? await activity.during(root, startedAt, endedAt) : [];
    const rivals = new Map(periods.filter((period) => period.key !== key).map((period) => [period.key, period.root]));
    const others = await Promise.all(
      [...rivals].map(async ([other, top]) => ({
        root: top,
        title: list.find(other) ? titleOf(list.get(other)) : 'another session',
        edited: await editCalls.filesDuring(other, startedAt, Date.now()).catch(() => new Set<string>()),
      })),
    );
    const evidence = { root, edited, others, saves: activity.savesSince(startedAt), endedAt, unsure };
    const credits = differences.flatMap((each): [string, Credit][] => {
      const credit = creditOf(each, evidence);
      return credit ? [[each.path, credit]] : [];
    });
    const counts = await snapshots.record(id, await env(), credits);
    const changed = new Set(differences.map((each) => path.join(root, each.path)));
    const unlisted = [...edited.difference(changed)];
    const inside = unlisted.filter((file) => isInside(root, file)).map((file) => pathIn(root, file));
    const lists: [heading: string, names: string[]][] = [
      ['Ignored by git', inside.length ? await snapshots.ignoredAmong(root, inside) : []],
      ['Outside the repository', unlisted.filter((file) => !isInside(root, file))],
      [`Over ${megabytes(LIMITS.snapshotFileBytes)}`, counts.large],
      ['Not in the snapshots', leftOut],
    ];
    const notes = lists.filter(([, names]) => names.length).map(([heading, names]) => `${heading}: ${someOf(names)}.`);
    if (headMoved)
      notes.push('The turn made commits or switched branch. An undo changes only files, and never the history.');
    return { counts: { ...counts, large: [] }, notes };
  }
}
