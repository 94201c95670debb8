import type { WindowContext } from '../../../protocol/hub.ts';
import type { Task } from '../../../protocol/tasks.ts';

/** What a task is told about a session. */
export interface SessionLink {
  agent: string;
  id: string;
  name: string;
  folder: string;
  terminal?: string;
}

/** A task tracker. `read` and `link` run its program, and throw with the cause. */
export interface Tracker {
  /** Whether a project uses it, judged without running anything. */
  tracks(project: string): Promise<boolean>;
  /** Every task that is not done, and those done that have a linked session. */
  read(project: string, context: WindowContext): Promise<Task[]>;
  link(project: string, context: WindowContext, taskId: string, link: SessionLink): Promise<void>;
}
