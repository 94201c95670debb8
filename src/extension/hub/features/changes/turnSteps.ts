// Matches a recorded turn with its messages in the transcript.
import { oneLine } from '../../../protocol/text.ts';
import type { Step } from '../../history/steps.ts';
import type { Summary } from '../../history/summary.ts';
import type { TurnRecord } from './records.ts';

/** An agent can show that it is at work a moment before it writes the prompt. */
const PROMPT_MS = 2000;

/** A turn's own messages, among those that run from before it to the present. */
export function stepsOf(
  { startedAt, endedAt = Infinity, outside }: TurnRecord,
  all: Required<Step>[],
): Required<Step>[] {
  const prompts = all.filter(({ kind }) => kind === 'user');
  // Muster sees another program's turn only once that has begun.
  const prompt = outside
    ? (prompts.find(({ at }) => at >= startedAt && at < Math.min(startedAt + PROMPT_MS, endedAt)) ??
      prompts.findLast(({ at }) => at < startedAt))
    : undefined;
  const start = prompt ? all.indexOf(prompt) : all.findIndex(({ at }) => at >= startedAt);
  const end = all.findIndex(({ kind, at }, index) => index > start && kind === 'user' && at >= endedAt);
  return start < 0 ? [] : all.slice(start, end < 0 ? undefined : end);
}

/** Whether a transcript has been written up to the end of a turn. */
export const showsEnd = (
  { turn, turnAt = 0, promptAt = 0 }: Summary = {},
  { startedAt, endedAt = 0 }: TurnRecord,
): boolean => (turn === 'open' ? promptAt >= endedAt : turnAt >= startedAt);

/** The snapshot came before the turn's first tool call, and holds no file that was written after its prompt. */
export const cameFirst = (
  { takenAt, changedAt }: { takenAt: number; changedAt: number },
  steps: Required<Step>[],
): boolean =>
  steps.length > 0 && changedAt < steps[0]!.at && steps.every(({ kind, at }) => kind !== 'tool' || at > takenAt);

/** A prompt's first paragraph, which leaves out any note about an undo. */
export const startOf = (prompt: string, length: number): string => oneLine(prompt.trim().split('\n\n', 1)[0]!, length);
