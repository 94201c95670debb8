// Works out which turns end with a line about their changes.
import type { TurnLine } from '../../../extension/protocol/changes.ts';
import type { FileEdit, Message, ToolMessage } from '../../../extension/protocol/message.ts';

/** A turn's line from its snapshots, or else from the edit calls that follow its prompt. */
export type TurnEnd = { line: TurnLine } | { promptId: string; edits: FileEdit[]; clipped: boolean };

/** By the id of each turn's last message. `lastIsOpen` means that the last turn may go on, or has yet to be recorded. */
export function turnEnds(messages: Message[], lines: TurnLine[], lastIsOpen: boolean): Map<string, TurnEnd[]> {
  const ends = new Map<string, TurnEnd[]>();
  const anchored = Map.groupBy(lines, ({ messageId }) => messageId);
  let turn: { promptId?: string; calls: ToolMessage[]; lines: TurnLine[] } = { calls: [], lines: [] };
  const close = (last: Message | undefined, isOpen: boolean): void => {
    const { promptId, calls } = turn;
    const found: TurnEnd[] = turn.lines.filter(({ files, problem }) => files || problem).map((line) => ({ line }));
    const isCovered = turn.lines.some(({ problem }) => !problem);
    if (!isCovered && !isOpen && promptId && calls.length)
      found.unshift({
        promptId,
        edits: calls.flatMap(({ edits }) => edits!),
        clipped: calls.some(({ clipped }) => clipped),
      });
    if (last && found.length) ends.set(last.id, found);
  };
  const prompts = new Set(lines.flatMap(({ promptId }) => promptId ?? []));
  let steered = false;
  for (const [index, message] of messages.entries()) {
    // A prompt that came between a turn's own prompt and its last call was sent into that turn.
    if (message.kind === 'user' && !steered) {
      close(messages[index - 1], false);
      turn = { promptId: message.id, calls: [], lines: [] };
    }
    if (message.kind === 'user' && prompts.has(message.id)) {
      if (steered) turn = { promptId: message.id, calls: [], lines: [] };
      steered = true;
    }
    if (message.kind === 'tool' && message.status === 'done' && message.edits?.length) turn.calls.push(message);
    if (!anchored.has(message.id)) continue;
    turn.lines.push(...anchored.get(message.id)!);
    steered = false;
  }
  close(messages.at(-1), lastIsOpen);
  return ends;
}
