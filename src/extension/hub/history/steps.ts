import type { Message } from '../../protocol/message.ts';

/** A message in brief: when it came, and what it did to files. */
export interface Step {
  id: string;
  kind: Message['kind'];
  /** Absent if the agent gave no time. */
  at?: number;
  edited: string[];
  /** Its command takes a stash off git's list. */
  popsStash: boolean;
}

export function stepOf(message: Message): Step {
  const edits = (message.kind === 'tool' && message.status === 'done' && message.edits) || [];
  const edited = edits.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : path));
  const popsStash =
    message.kind === 'tool' && !message.edits && /\bstash +(pop|drop|clear)\b/.test(`${message.text} ${message.input}`);
  return { id: message.id, kind: message.kind, at: Date.parse(message.at ?? '') || undefined, edited, popsStash };
}
