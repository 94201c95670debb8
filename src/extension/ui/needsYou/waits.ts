import { isBlocking, type SessionRow, type Wait } from '../../protocol/session.ts';
import type { WaitingTask } from '../../protocol/tasks.ts';
import type { SessionStore } from '../sessionStore.ts';
import * as vscode from '../vscode.ts';

export type Waiting = SessionRow & { wait: Wait };

const isFinished = ({ reason, snoozed }: Wait): boolean => reason === 'finished' && !snoozed;

/** The sessions that have one cause are one entry. */
const grouped = (rows: Waiting[]): Waiting[][] => [...Map.groupBy(rows, ({ key, wait }) => wait.group ?? key).values()];

/** What waits for the person. Needs You, the status bar and the overview all count from this. */
export class Waits {
  readonly changed = new vscode.EventEmitter<void>();
  private readonly stopped = new Set<string>();
  /** There can be thousands of finished turns, so their order is kept until one changes. */
  private readonly unseen = new Map<string, Waiting>();
  private inOrder?: Waiting[];

  constructor(private readonly store: SessionStore) {
    store.changed.event((changes) => {
      const relevant = changes.filter(({ before, after }) => before?.wait ?? after?.wait);
      for (const { before, after } of relevant) {
        const { key } = (after ?? before)!;
        this.stopped.delete(key);
        if (this.unseen.delete(key)) this.inOrder = undefined;
        if (!after?.wait) continue;
        if (isFinished(after.wait)) this.inOrder = void this.unseen.set(key, after as Waiting);
        else this.stopped.add(key);
      }
      if (relevant.length) this.changed.fire();
    });
    store.coverageChanged.event(() => this.changed.fire());
  }

  /** The longest waiting first. */
  get blocking(): Waiting[][] {
    return grouped(this.current.filter(({ wait }) => isBlocking(wait)));
  }

  /** What is snoozed, or goes on by itself. */
  get later(): Waiting[][] {
    return grouped(this.current.filter(({ wait }) => !isBlocking(wait)));
  }

  /** The latest first. */
  get finished(): Waiting[] {
    return (this.inOrder ??= [...this.unseen.values()].toSorted((a, b) => b.wait.since - a.wait.since));
  }

  get tasks(): WaitingTask[] {
    return this.store.projectTasks.flatMap(({ waiting }) => waiting).toSorted((a, b) => a.updatedAt - b.updatedAt);
  }

  get count(): number {
    return this.blocking.length + this.tasks.length;
  }

  private get current(): Waiting[] {
    return [...this.stopped]
      .map((key) => this.store.get(key))
      .filter((row): row is Waiting => !!row?.wait)
      .toSorted((a, b) => a.wait.since - b.wait.since);
  }
}
