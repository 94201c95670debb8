import type { Message } from '../../protocol/message.ts';

/** A message in brief: when it came, and which files it edited. */
export interface Step {
  id: string;
  kind: Message['kind'];
  /** Absent if the agent gave no time. */
  at?: number;
  edited: string[];
}

export function stepOf(message: Message): Step {
  const edits = (message.kind === 'tool' && message.status === 'done' && message.edits) || [];
  const edited = edits.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : path));
  return { id: message.id, kind: message.kind, at: Date.parse(message.at ?? '') || undefined, edited };
}
