// Takes the snapshots around a turn, and records what the turn changed.
import { EventEmitter } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../protocol/text.ts';
import { logError } from '../../base/log.ts';
import { poll, within } from '../../base/timing.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Comparison, Snapshots } from '../snapshots/index.ts';
import { checkoutOf } from './folders.ts';
import type { TurnRecord, TurnRecords } from './records.ts';
import { storeChanges, type StoreNeeds } from './storeChanges.ts';
import { cameFirst, showsEnd, stepsOf } from './turnSteps.ts';

/** The longest that a prompt waits for its snapshot. */
const WAIT_MS = 1500;
/** An agent has written a turn by this long after its end. */
const WRITTEN_MS = 2000;
const COMPARE_MS = 30_000;
const SEEN_LATE = 'The agent had begun to work before Muster could take one.';
const TOO_LATE = 'The snapshot took too long, and the agent had already begun.';

interface RecorderNeeds extends StoreNeeds {
  history: ConversationHistory;
  records: TurnRecords;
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

/** It announces `stored` when the store has grown, and `totals` when a session's changes are different. */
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

  /** Forgets those of a session's turns whose snapshots the store has lost, so that the transcript stands in for them. */
  async forgetLost(key: string): Promise<void> {
    const { records, snapshots } = this.needs;
    const recorded = records.of(key).filter(({ counts }) => counts?.files);
    const lost = recorded.length ? await snapshots.lost(recorded.map(({ id }) => id)) : [];
    for (const id of lost) records.update(id, { counts: undefined, problem: 'Its snapshots were deleted or damaged.' });
    if (lost.length) await this.updateTotals(key);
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
    if (record.outside) await poll(WRITTEN_MS, () => showsEnd(list.find(record.key)?.summary, record));
    const steps = stepsOf(record, await history.steps(record.key, record.startedAt).catch(() => []));
    const call = steps.findLast(({ kind }) => kind === 'tool');
    const place = { promptId: steps.find(({ kind }) => kind === 'user')?.id, messageId: (call ?? steps.at(-1))?.id };
    try {
      const [taken, comparison] = [await taking, await compared];
      if (!record.inTime && !(taken && cameFirst(taken, steps))) throw new Error(record.outside ? SEEN_LATE : TOO_LATE);
      const startedAt = Math.min(record.startedAt, steps[0]?.at ?? Infinity);
      const { turn } = list.get(record.key).summary ?? {};
      const talked = turn === 'failed' || (turn === 'finished' && steps.at(-1)?.kind === 'assistant');
      const kind = !late && call ? 'work' : !late && talked ? 'talk' : 'unsure';
      const found = await storeChanges(this.needs, { ...record, startedAt }, comparison, kind);
      const outcome = turn === 'failed' || turn === 'interrupted' ? turn : 'finished';
      records.update(id, { ...place, ...found, startedAt, outcome: record.outside ? outcome : undefined });
    } catch (error) {
      // A turn that called no tool has no use for a snapshot.
      if (!call) return records.delete(record);
      return records.update(id, {
        ...place,
        problem: existsSync(record.root) ? messageOf(error) : 'Its folder is gone.',
      });
    }
    const { key, counts } = records.find(id) ?? {};
    if (key && counts?.files) await this.updateTotals(key);
  }
}
