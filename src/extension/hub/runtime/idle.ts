// When Muster lets go of a process that nobody has asked it to end.
import { DAY_MS } from '../../protocol/time.ts';
import { logError } from '../base/log.ts';
import type { Conversation } from './conversation.ts';
import type { Conversations } from './conversations.ts';

/** How long idle processes and the hub stay after the last window has closed. A window can reload in this time. */
export const LINGER_MS = 10_000;

export interface Idleness {
  /** The session has a turn, a request, a background task, or something else that would end with its process. */
  needed: boolean;
  /** How long ago the agent last did anything, and how long no window has been open. */
  quietMs: number;
  aloneMs: number;
  idleMinutes: number;
}

/** Why the process should end now, if it should. */
export function reasonToRelease({ needed, quietMs, aloneMs, idleMinutes }: Idleness): string | undefined {
  if (Math.min(quietMs, aloneMs) > DAY_MS)
    return 'Muster stopped the agent after it had waited a day with no window open.';
  return !needed && (aloneMs > LINGER_MS || quietMs > idleMinutes * 60_000)
    ? 'Muster closed the idle session.'
    : undefined;
}

export const isNeeded = ({ busy, runByMuster, agent }: Conversation): boolean =>
  busy || (runByMuster && !!agent?.needsProcess);

/** Stops the processes of idle conversations, so that fifty open conversations do not need fifty processes. */
export function releaseIdle(conversations: Conversations, aloneMs: number): void {
  for (const conversation of conversations.all()) {
    const { agent, process, heardAt } = conversation;
    const idleMinutes = process.role?.caller?.context.settings.idleMinutes;
    if (!agent || idleMinutes === undefined) continue;
    const reason = reasonToRelease({
      needed: isNeeded(conversation),
      quietMs: Date.now() - heardAt,
      aloneMs,
      idleMinutes,
    });
    if (reason) conversation.release(reason).catch(logError);
  }
  conversations.dropUnused();
}
