// What the requests of all agents have in common.
import type { Choice } from '../../protocol/requests.ts';

export const DENY: Choice = { id: 'deny', label: 'Deny', allows: false, takesReason: true };

/** An answer to a question, as a line of a prompt. */
export const answerLine = (question = '', answer = ''): string => `${question} ${answer}`.trim();
