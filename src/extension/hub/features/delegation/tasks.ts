import type { TaskOutcome } from '../../../protocol/links.ts';
import { isHeldBack, type Problem } from '../../../protocol/session.ts';
import { waitLabel } from '../../../protocol/status.ts';
import type { Database } from '../../base/database.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import { blockerOf, nextOf } from '../../runtime/queue.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import { type Entry, ownerOf } from '../../sessions/entry.ts';
import { finishedSince } from '../../sessions/facts.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Batches } from '../batches/index.ts';

interface TaskRecord {
  group: string;
  /** Its place among all tasks of its parent. */
  order: number;
  /** A hash of all the tasks of its call, by which a repeated call is known. */
  call: string;
  /** The result that its parent was last given. */
  reported?: string;
  /** It had yet to start when a hub ended, and starts once its parent waits for it again. */
  leftOver?: boolean;
}

export interface TaskStatus {
  outcome: TaskOutcome;
  why?: string;
  /** More is to come of it, so a wait goes on. */
  pending: boolean;
}

export interface TaskNeeds {
  db: Database;
  list: SessionList;
  states: States;
  conversations: Conversations;
  queues: Queues;
  turns: Turns;
  batches: Batches;
}

const ofProblem = (problem: Problem): TaskStatus =>
  isHeldBack(problem)
    ? { outcome: 'limited', why: `${waitLabel(problem)}.`, pending: false }
    : { outcome: problem.reason === 'error' ? 'failed' : 'interrupted', why: problem.text, pending: false };

/** The sessions that other sessions have delegated, and how each stands. */
export class DelegatedTasks {
  readonly records: SessionTable<TaskRecord>;

  constructor(private readonly needs: TaskNeeds) {
    this.records = new SessionTable(needs.db, 'delegated', needs.list, 'conversation');
  }

  /** The keys of a session's tasks, the oldest first. */
  of(parent: Entry, group?: string): string[] {
    const recordOf = (key: string): TaskRecord | undefined => this.records.get(key);
    return this.needs.list
      .startedFrom(ownerOf(parent))
      .map(({ key }) => key)
      .filter((key) => recordOf(key) && (group ?? recordOf(key)!.group) === recordOf(key)!.group)
      .toSorted((a, b) => recordOf(a)!.order - recordOf(b)!.order);
  }

  isTaskOf({ key, origin }: Entry, parent: Entry): boolean {
    return !!this.records.get(key) && origin?.owner === ownerOf(parent);
  }

  isPending(key: string): boolean {
    return !!this.needs.list.find(key) && this.standing(key).pending;
  }

  standing(key: string): TaskStatus {
    const { states, conversations, queues, turns, batches } = this.needs;
    const { entry, wait, problem, owner, activity, process } = states.of(key);
    const [conversation, turn, queue] = [conversations.peek(key), turns.last(key), queues.of(key)];
    const works =
      !!conversation?.runner.running ||
      !!conversation?.status.tasks.some(({ subagent }) => subagent) ||
      (owner === 'other' && activity.value !== 'idle' && activity.value !== 'error');
    if (wait?.reason === 'approval' || wait?.reason === 'question')
      return { outcome: 'waiting', why: `It waits for the user. ${waitLabel(wait)}.`, pending: works };
    if (wait?.reason === 'hung') return { outcome: 'waiting', why: 'Its agent does not respond.', pending: false };
    if (wait?.continues) return { outcome: 'limited', why: `${waitLabel(wait)}.`, pending: false };
    if (works) return { outcome: 'running', pending: true };
    if (nextOf(queue))
      return { outcome: 'queued', why: 'It has not started.', pending: !!turn || batches.willStart(key) };
    if (!turn && queue.length && this.records.get(key)?.leftOver)
      return { outcome: 'queued', why: 'It has not started.', pending: false };
    if (process.value === 'unknown' || process.value === 'unavailable')
      return { outcome: 'unknown', why: process.note, pending: false };
    if (problem) return ofProblem(problem);
    // A problem that the person has dismissed is still what became of the turn.
    if (turn?.problem && !finishedSince(entry.summary, turn.problem.at)) return ofProblem(turn.problem);
    if (turn?.outcome !== 'finished' && !finishedSince(entry.summary, turn?.endedAt ?? 0))
      return {
        outcome: 'interrupted',
        why: turn?.sentAt ? 'It was stopped.' : 'It was stopped before it began.',
        pending: false,
      };
    if (blockerOf(queue))
      return {
        outcome: 'waiting',
        why: 'Its next prompt is in a queue that only the user can resume.',
        pending: false,
      };
    return { outcome: 'finished', pending: false };
  }

  setLeftOver(key: string, leftOver: true | undefined): void {
    const record = this.records.get(key);
    if (record && record.leftOver !== leftOver) this.records.set(key, { ...record, leftOver });
  }

  isNews(key: string, standing = this.standing(key)): boolean {
    return (
      !standing.pending &&
      standing.outcome !== 'queued' &&
      this.records.get(key)?.reported !== this.resultOf(key, standing)
    );
  }

  /** Tells one result of a task from the next. */
  resultOf(key: string, { outcome }: TaskStatus): string {
    return `${outcome} ${this.needs.turns.last(key)?.id}`;
  }
}
