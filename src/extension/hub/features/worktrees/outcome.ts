import { messageOf } from '../../../protocol/text.ts';
import type { WorktreeOutcome } from '../../../protocol/worktrees.ts';

export const CANCELLED = new Error('It was cancelled.');

/** Whatever `work` throws is the reason of a refusal. */
export const refusing = <T extends string>(outcome: T, work: Promise<unknown>): Promise<WorktreeOutcome<T>> =>
  work.then(
    () => ({ outcome }),
    (error: unknown) => ({
      outcome: 'refused',
      reason: messageOf(error),
      ...(error === CANCELLED && { cancelled: true }),
    }),
  );
