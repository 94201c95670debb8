export interface Task {
  id: string;
  title: string;
  state: 'open' | 'in progress' | 'blocked' | 'deferred' | 'done';
  waitsForPerson: boolean;
  updatedAt: number;
  /** The conversations that are linked to it, as durable records name them. */
  owners: string[];
}

export interface WaitingTask extends Pick<Task, 'id' | 'title' | 'updatedAt'> {
  project: string;
  /** The linked conversation that was active last. */
  sessionKey?: string;
}

/** How a project that has a tracker stands. With a `problem`, nothing is known. */
export interface ProjectTasks {
  project: string;
  readAt: number;
  problem?: string;
  counts?: { open: number; inProgress: number; blocked: number };
  waiting: WaitingTask[];
}

export const tasksText = ({ counts, problem }: ProjectTasks): string =>
  counts
    ? `${counts.open} open, ${counts.inProgress} in progress, ${counts.blocked} blocked`
    : `Tasks unknown: ${problem}`;
