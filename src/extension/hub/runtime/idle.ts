// When Muster lets go of a process that nobody has asked it to end.
import { logError } from '../base/log.ts';
import type { Conversation } from './conversation.ts';
import type { Conversations } from './conversations.ts';

/** Long enough for a window to reload. */
export const LINGER_MS = 10_000;
const DAY_MS = 86_400_000;

export interface Idleness {
  /** It has a turn, a request, a background task, or something else that would end with its process. */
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

export const isNeeded = ({ busy, isOwn, agent }: Conversation): boolean => busy || (isOwn && !!agent?.needsProcess);

/** Fifty open conversations must not cost fifty processes. */
export function releaseIdle(conversations: Conversations, aloneMs: number): void {
  for (const conversation of conversations.all()) {
    const { agent, process, activeAt } = conversation;
    const idleMinutes = process.role?.caller?.context.settings.idleMinutes;
    if (!agent || idleMinutes === undefined) continue;
    const reason = reasonToRelease({
      needed: isNeeded(conversation),
      quietMs: Date.now() - activeAt,
      aloneMs,
      idleMinutes,
    });
    if (reason) conversation.release(reason).catch(logError);
  }
  conversations.dropUnused();
}
