import { messageOf } from '../../../protocol/text.ts';
import type { WorktreeOutcome } from '../../../protocol/worktrees.ts';

/** The person stopped it themselves. */
export class Cancelled extends Error {
  constructor(message = 'It was cancelled.') {
    super(message);
  }
}

/** Whatever `work` throws is the reason of a refusal. */
export const refusing = <T extends string>(outcome: T, work: Promise<unknown>): Promise<WorktreeOutcome<T>> =>
  work.then(
    () => ({ outcome }),
    (error: unknown) => ({
      outcome: 'refused',
      reason: messageOf(error),
      ...(error instanceof Cancelled && { cancelled: true }),
    }),
  );
