// The lines that Muster adds to a prompt. They are in the agent's transcript, so they last as long as the prompt does.
import type { Message } from './message.ts';

const SENDER = /\n\n\(Sent by the (.{1,100}) session (\S{1,300}), not by the user\.\)$/gm;
const MENTION = /\n\n\((@\[.{1,100}\]) is .{1,200}\. Read it with read_session, id \S{1,300}\.\)$/gm;

/** A mention as it stands in a prompt. */
export const mentionToken = (label: string): string => `@[${label}]`;

/** It names no title, since that is often the sender's first prompt. No agent takes the result for one of its commands. */
export const withSender = (text: string, agentLabel: string, id: string): string =>
  `${/^\s*[/!$]/.test(text) ? 'Task: ' : ''}${text.trim()}\n\n(Sent by the ${agentLabel} session ${id}, not by the user.)`;

/** `what` is the part of the other session that may be read, in words. */
export const mentionNote = (label: string, what: string, id: string): string =>
  `\n\n(${mentionToken(label)} is ${what}. Read it with read_session, id ${id}.)`;

export const withoutNotes = (text: string): string => text.replace(SENDER, '').replace(MENTION, '');

/** The mentions that a sent prompt has. */
export const mentionsIn = (text: string): string[] => Array.from(text.matchAll(MENTION), ([, token]) => token!);

/** Moves the sender of a prompt out of its text. Muster's own line is the last, whatever the sender wrote before it. */
export function attributed(message: Message): Message {
  const found = message.kind === 'user' && [...message.text.matchAll(SENDER)].at(-1);
  if (!found) return message;
  const text = message.text.slice(0, found.index) + message.text.slice(found.index + found[0].length);
  return { ...message, text, from: `a ${found[1]} session`, fromId: found[2] };
}
