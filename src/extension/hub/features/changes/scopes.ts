// What a session changed within a scope: from snapshots, and from its edit calls where there are none.
import {
  type ChangedFile,
  type ChangeList,
  type ChangeScope,
  type SessionEdit,
  someOf,
  tickKeyOf,
} from '../../../protocol/changes.ts';
import type { Args, Result } from '../../../protocol/intents.ts';
import { countLines } from '../../../protocol/message.ts';
import { oneLine } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Turns } from '../../runtime/turns.ts';
import { type Entry, topOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';
import type { Markers } from '../markers/index.ts';
import type { Snapshots } from '../snapshots/index.ts';
import { type EditCalls, type Point, timeOf } from './editCalls.ts';
import { checkoutOf, pathIn } from './folders.ts';
import type { Recorder } from './recorder.ts';
import { covers, hasSnapshot, type TurnRecord, type TurnRecords } from './records.ts';
import { startOf } from './turnSteps.ts';

export interface ScopeNeeds {
  db: Database;
  list: SessionList;
  places: Places;
  trust: Trust;
  history: ConversationHistory;
  turns: Turns;
  markers: Markers;
  snapshots: Snapshots;
  records: TurnRecords;
  recorder: Recorder;
  editCalls: EditCalls;
  /** The base of a worktree, if Muster follows it. */
  baseOf(folder: string): string | undefined;
}

/** `fromPromptId` is that prompt's turn and all that follow. */
export type SessionScope = Exclude<ChangeScope, 'branch'> | { fromPromptId: string };

/** The parts of a session's work that lie in a scope. */
export interface Selection {
  title: string;
  root: string;
  /** The turns that have snapshots, the oldest first. */
  turns: TurnRecord[];
  /** The edit calls that no snapshot covers. */
  edits: SessionEdit[];
  /** Why some turns have no snapshot. */
  problems: string[];
}

const MOST_TICKS = 2000;
const NO_CHECKOUT = 'Muster takes snapshots only in a git repository, and never of a home folder.';

function fromEdits(root: string, edits: SessionEdit[]): ChangedFile[] {
  return [...Map.groupBy(edits, ({ path, movedTo }) => movedTo ?? path)].map(([file, ofFile]) => {
    const [first, last] = [ofFile[0]!, ofFile.at(-1)!];
    const from = first.movedTo && pathIn(root, first.path);
    const status =
      last.change === 'delete' ? 'deleted' : first.change === 'add' ? 'added' : from ? 'renamed' : 'modified';
    const version = `${first.messageId} ${last.messageId}`;
    return { ...countLines(ofFile), path: pathIn(root, file), from, status, version, edits: ofFile };
  });
}

export class Scopes {
  /** When the person last opened each session's changes, and each file that they have ticked, with its version. */
  private readonly looks: SessionTable<{ at?: number; viewed?: string[] }>;

  constructor(private readonly needs: ScopeNeeds) {
    this.looks = new SessionTable(needs.db, 'change_looks', needs.list, 'conversation');
  }

  async list(key: string, scope: ChangeScope, caller: Caller): Promise<ChangeList> {
    const found = await (scope === 'branch' ? this.ofBranch(key, caller) : this.ofSession(key, scope, caller));
    if (found.files.some(({ sides }) => sides)) this.needs.recorder.emit('stored');
    const viewed = new Set(this.looks.get(key)?.viewed);
    for (const file of found.files) if (viewed.has(tickKeyOf(file))) file.viewed = true;
    return found;
  }

  async choices(key: string): Promise<Result<'changeScopes'>> {
    await this.needs.recorder.settled([key]);
    const [records, { host, workdir }] = [this.needs.records.of(key), this.needs.list.get(key)];
    return {
      lastTurnId: records.findLast(({ counts }) => counts && counts.files > counts.undone)?.id,
      lastUndoneId: records.findLast(({ counts }) => counts?.undone)?.id,
      lookedAt: this.looks.get(key)?.at,
      hasBranch: !host && !!(await checkoutOf(workdir)),
    };
  }

  /** Looking at one turn counts only if the person has seen all before it. */
  markLooked(key: string, scope: ChangeScope): void {
    if (typeof scope === 'string' || 'since' in scope) return this.looks.update(key, { at: Date.now() });
    const at = this.looks.get(key)?.at ?? 0;
    const next = this.needs.records.of(key).find(({ counts, endedAt = 0 }) => counts?.files && endedAt > at);
    if ('turnId' in scope && next?.id === scope.turnId) this.looks.update(key, { at: next.endedAt });
  }

  markViewed(key: string, files: Args<'markViewed'>['files']): void {
    const ticks = new Set(this.looks.get(key)?.viewed);
    for (const file of files) ticks[file.viewed ? 'add' : 'delete'](tickKeyOf(file));
    this.looks.update(key, { viewed: [...ticks].slice(-MOST_TICKS) });
  }

  async select(key: string, scope: SessionScope): Promise<Selection> {
    const { list, records, recorder } = this.needs;
    await recorder.settled([key]);
    await recorder.forgetLost(key);
    const entry = list.get(key);
    const { title, chosen, edits } = await this.bound(entry, scope);
    const root = chosen.findLast(hasSnapshot)?.root ?? (entry.host ? entry.workdir : topOf(entry));
    const here = records.of(key).filter((record) => record.root === root);
    return {
      title,
      root,
      turns: chosen.filter((record) => hasSnapshot(record) && record.root === root),
      edits: edits.filter(({ at }) => !covers(here, timeOf(at))),
      problems: [...new Set(chosen.flatMap(({ problem }) => problem ?? []))],
    };
  }

  private async ofSession(key: string, scope: SessionScope, caller: Caller): Promise<ChangeList> {
    const { snapshots, list } = this.needs;
    const { env } = caller.context;
    const { title, root, turns, edits, problems } = await this.select(key, scope);
    const ids = turns.map(({ id }) => id);
    const single = typeof scope === 'object' && 'turnId' in scope;
    const files = !ids.length
      ? []
      : await (single ? snapshots.ofTurn(ids[0]!, env) : snapshots.ofTurns(root, ids, env));
    const whole = !edits.length && !problems.length && (ids.length > 0 || this.needs.records.of(key).some(hasSnapshot));
    const notes = [...new Set(turns.flatMap((turn) => turn.notes ?? []))].slice(-8);
    if (!whole) {
      const { host, workdir } = list.get(key);
      const why = problems[0] ?? (host ? `It is on ${host}.` : !(await checkoutOf(workdir)) && NO_CHECKOUT);
      const what = ids.length ? 'Some turns have no snapshot' : 'There is no snapshot';
      notes.unshift(
        `${what}, so Muster knows only ${ids.length ? 'their' : 'the'} edit calls, and not what commands changed.${why ? ` ${why}` : ''}`,
      );
    }
    if (whole && scope === 'session' && (await this.beganEarlier(key, turns[0])))
      notes.unshift('Its earlier turns have no snapshot, so what their commands changed is not listed.');
    return { source: whole ? 'git' : 'transcript', root, title, notes, files: [...files, ...fromEdits(root, edits)] };
  }

  /** Whether the conversation had a turn of its own before this one. */
  private async beganEarlier(key: string, first: TurnRecord | undefined): Promise<boolean> {
    const { summary, origin } = this.needs.list.get(key);
    const message = await this.needs.history.message(key, summary?.firstMessageId ?? '').catch(() => undefined);
    return origin?.type !== 'fork' && (timeOf(message?.at) ?? Infinity) < (first?.startedAt ?? 0);
  }

  private async ofBranch(key: string, caller: Caller): Promise<ChangeList> {
    const { host, workdir, agent } = this.needs.list.get(key);
    if (host) throw new Error(`This session is on ${host}, where Muster runs no git.`);
    const root = await checkoutOf(workdir);
    if (!root) throw new Error(NO_CHECKOUT);
    await this.needs.trust.require(
      workdir,
      caller,
      caller.agents.all.find(({ info }) => info.name === agent),
    );
    const { base, files, leftOut } = await this.needs.snapshots.ofBranch(
      root,
      caller.context.env,
      this.needs.baseOf(root),
    );
    const notes = leftOut.length ? [`Left out: ${someOf(leftOut)}.`] : [];
    return { source: 'git', root, files, notes, title: base ? `The branch against ${base}` : 'Uncommitted changes' };
  }

  private async bound(
    { key }: Entry,
    scope: SessionScope,
  ): Promise<{ title: string; chosen: TurnRecord[]; edits: SessionEdit[] }> {
    const { records, editCalls, markers, turns, places } = this.needs;
    const all = records.of(key);
    const editsIn = async (from: number, to: number): Promise<SessionEdit[]> =>
      (await editCalls.of(key)).filter(({ at }) => (timeOf(at) ?? from) >= from && (timeOf(at) ?? to) <= to);
    if (scope === 'session') return { title: 'The whole session', chosen: all, edits: await editCalls.of(key) };
    if ('since' in scope) {
      const at = scope.since;
      const chosen = all.filter(({ endedAt = Infinity }) => endedAt > at);
      return { title: 'Since you last looked', chosen, edits: await editsIn(at, Infinity) };
    }
    if ('turnId' in scope) {
      const record = all.find(({ id }) => id === scope.turnId);
      const turn = record ?? turns.of(key).find(({ id }) => id === scope.turnId);
      if (!turn) throw new Error(`This session has no turn "${scope.turnId}".`);
      const edits = record && hasSnapshot(record) ? [] : await editsIn(turn.startedAt, turn.endedAt ?? Infinity);
      return { title: await this.titleOfTurn(key, turn.promptId), chosen: record ? [record] : [], edits };
    }
    if ('promptId' in scope) {
      const [from, ref] = [await this.pointOf(key, scope.promptId), places.ref(key)];
      const next = ref && (await places.reader.promptsFrom(ref, scope.promptId))[1];
      const edits = await editCalls.of(key, from, next ? await this.pointOf(key, next) : undefined, true);
      return { title: await this.titleOfTurn(key, scope.promptId), chosen: [], edits };
    }
    const marker = 'markerId' in scope ? (await markers.of(key)).find(({ id }) => id === scope.markerId) : undefined;
    if ('markerId' in scope && typeof marker?.position !== 'number')
      throw new Error(
        "That marker's message is no longer in the conversation, so there is no telling what came after it.",
      );
    const point = await this.pointOf(key, 'markerId' in scope ? marker!.messageId : scope.fromPromptId);
    const located = await this.needs.history.locate(
      key,
      all.flatMap(({ messageId }) => messageId ?? []),
    );
    // A turn that was rewound has no place in the conversation, though its changes are still in the files.
    const isAfter = ({ messageId = '', startedAt }: TurnRecord): boolean =>
      located.has(messageId) ? located.get(messageId)!.position > point.position : startedAt >= point.at;
    const edits = await editCalls.of(key, { ...point, position: point.position + 1 });
    return {
      title: marker ? `Since "${oneLine(marker.name, 40)}"` : 'Since this prompt',
      chosen: all.filter(isAfter),
      edits,
    };
  }

  private async pointOf(key: string, messageId: string): Promise<Point> {
    const { history } = this.needs;
    const { at } = await history.message(key, messageId);
    return {
      position: (await history.locate(key, [messageId])).get(messageId)?.position ?? Infinity,
      at: timeOf(at) ?? 0,
    };
  }

  private async titleOfTurn(key: string, promptId = ''): Promise<string> {
    const prompt = await this.needs.history.message(key, promptId).catch(() => undefined);
    if (prompt?.text.trim()) return `The turn "${startOf(prompt.text, 40)}"`;
    return promptId && !prompt ? 'A turn that was rewound' : 'This turn';
  }
}
