// One session's queue, as a pure reducer. It holds each prompt until the agent's transcript has that prompt.
import type { Prompt } from '../../protocol/live.ts';

/**
 *   queued ⇄ held      waits for its turn, or for the person
 *   taken              its turn has begun, and the agent is not ready yet
 *   sent, joining      handed to the agent, as a turn of its own or into the running one
 *   confirmed          the agent has it, and would still lose it if it were killed
 *
 * A prompt leaves the queue once the agent has written it, or when the person removes it.
 */
export type PromptState = 'queued' | 'held' | 'taken' | 'sent' | 'joining' | 'confirmed';

export interface QueuedPrompt extends Prompt {
  id: string;
  state: PromptState;
  /** The person is editing it, so it does not run and neither does any behind it. */
  editing?: boolean;
  /** When the prompt was put on hold, or when the person began to edit it. */
  since?: number;
  /**
   * What came of sending it before. While `checking`, the transcript has not been asked yet. An `unconfirmed` one was not
   * there, and may yet arrive. An `unanswered` one reached the agent, and the transcript has no reply to it.
   */
  lastTry?: 'checking' | 'unconfirmed' | 'unanswered';
  /** The person has put it first, so no budget holds it. */
  insisted?: boolean;
  /** When it was last sent as a turn of its own. */
  sentAt?: number;
  /** The id of the turn that this prompt retries, continues or replaces. */
  continues?: string;
}

export type Queue = readonly QueuedPrompt[];
export type NewPrompt = Prompt & Pick<QueuedPrompt, 'id' | 'continues'>;

export type QueueEvent =
  /** Only the person's explicit choice puts a prompt `first`. One that is `held` waits behind all others. */
  | { type: 'add'; prompt: NewPrompt; first?: boolean; held?: boolean }
  | { type: 'take' | 'steer' | 'confirm' | 'putFirst' | 'startEdit' | 'remove'; id: string }
  /** An agent ignores an id that it has met before, so a prompt may go out under a new one. */
  | { type: 'send'; id: string; newId: string }
  /** Adds a paragraph to a prompt that is about to be sent. */
  | { type: 'append'; id: string; text: string }
  | { type: 'endEdit'; id: string; text?: string; newId: string }
  /** The agent has written the prompt to its transcript, so the prompt leaves the queue. */
  | { type: 'written'; id: string }
  /** The transcript was searched for these prompts. Those still in the queue were not found, and become unconfirmed. */
  | { type: 'checked'; ids: string[] }
  /** The prompt's turn failed before any reply, or the agent erased it. It comes back as `newId`, to be tried again. */
  | { type: 'unanswered'; prompt: NewPrompt; newId: string; turnId: string }
  /** The turn has ended. Prompts that were taken or sent, and not written, wait again: paused if `hold` is set. */
  | { type: 'turnOver'; hold: boolean; turnId?: string }
  | { type: 'pause' | 'resume' };

export const isWaiting = ({ state }: QueuedPrompt): boolean => state === 'queued' || state === 'held';

/**
 * Whether the page lists the prompt in the queue. The running turn's prompt shows among the messages instead, and one
 * that is being checked is hidden because it has probably arrived.
 */
export const isShown = (prompt: QueuedPrompt): boolean =>
  prompt.state === 'joining' || (isWaiting(prompt) && prompt.lastTry !== 'checking');

/** The prompt that runs next. Only the first that waits ever does. */
export function nextOf(queue: Queue): QueuedPrompt | undefined {
  const first = queue.find(isWaiting);
  return first?.state === 'queued' && !first.editing && first.lastTry !== 'checking' ? first : undefined;
}

/** The prompt at which the queue has stopped for the person, if it has. */
export function blockerOf(queue: Queue): QueuedPrompt | undefined {
  const first = queue.find((prompt) => isWaiting(prompt) && isShown(prompt));
  return first?.state === 'held' || first?.editing ? first : undefined;
}

const held = (prompt: QueuedPrompt, now: number): QueuedPrompt =>
  prompt.state === 'queued' ? { ...prompt, state: 'held', since: now } : prompt;

function step(queue: Queue, event: QueueEvent, now: number): Queue {
  const change = (id: string, from: PromptState[], patch: Partial<QueuedPrompt>): Queue =>
    queue.map((prompt) => (prompt.id === id && from.includes(prompt.state) ? { ...prompt, ...patch } : prompt));
  const without = (id: string): Queue => queue.filter((prompt) => prompt.id !== id);
  const target = 'id' in event ? queue.find(({ id }) => id === event.id) : undefined;

  switch (event.type) {
    case 'add': {
      if (event.held) return [...queue, held({ ...event.prompt, state: 'queued' }, now)];
      // A prompt kept for a retry is dropped when the new prompt would run in its place.
      const replaces = event.first || queue.filter(isWaiting).length === 1;
      const kept = queue.filter(
        ({ state, lastTry, editing }) => !(replaces && state === 'held' && lastTry === 'unanswered' && !editing),
      );
      const added: QueuedPrompt = { ...event.prompt, state: 'queued' };
      return event.first ? [added, ...kept] : [...kept, added];
    }
    case 'take':
      return target && target === nextOf(queue) ? change(event.id, ['queued'], { state: 'taken' }) : queue;
    case 'append':
      return change(event.id, ['taken'], { text: `${target?.text}\n\n${event.text}`.trimStart() });
    case 'send':
      return change(event.id, ['taken'], { state: 'sent', id: event.newId, sentAt: now });
    case 'steer':
      return target?.editing || target?.lastTry ? queue : change(event.id, ['queued', 'held'], { state: 'joining' });
    case 'confirm':
      return change(event.id, ['sent', 'joining'], { state: 'confirmed' });
    case 'putFirst': {
      if (!target || !isShown(target)) return queue;
      const lastTry = target.state === 'joining' ? 'unconfirmed' : target.lastTry;
      return [{ ...target, state: 'queued', lastTry, insisted: true }, ...without(event.id)];
    }
    case 'startEdit':
      return target && isShown(target) ? change(event.id, ['queued', 'held'], { editing: true, since: now }) : queue;
    case 'endEdit': {
      // A prompt that was sent before gets a new id with its new text, so that finding the old one cannot remove it.
      const edited = event.text !== undefined && event.text !== target?.text;
      const patch = edited && {
        text: event.text,
        lastTry: undefined,
        sentAt: undefined,
        id: target?.lastTry ? event.newId : event.id,
      };
      return change(event.id, ['queued', 'held'], { editing: undefined, ...patch });
    }
    case 'remove':
      return target && isWaiting(target) ? without(event.id) : queue;
    case 'written':
      return target && !target.editing ? without(event.id) : queue;
    case 'checked':
      return queue.map((prompt) =>
        prompt.lastTry === 'checking' && event.ids.includes(prompt.id) ? { ...prompt, lastTry: 'unconfirmed' } : prompt,
      );
    case 'unanswered': {
      const { id, text, images, typed, from } = event.prompt;
      const lastTry = queue.some((prompt) => prompt.id === id && prompt.state === 'sent') ? undefined : 'unanswered';
      return [
        {
          id: event.newId,
          text,
          images,
          typed,
          ...(from && { from }),
          lastTry,
          continues: event.turnId,
          state: 'held',
          since: now,
        },
        ...without(id),
      ];
    }
    case 'turnOver':
      return queue.map((prompt): QueuedPrompt => {
        if (isWaiting(prompt)) return prompt;
        const lastTry = prompt.state === 'taken' ? prompt.lastTry : 'checking';
        const continues = prompt.state === 'taken' || !event.hold ? prompt.continues : event.turnId;
        return { ...prompt, lastTry, continues, state: event.hold ? 'held' : 'queued', since: now };
      });
    case 'pause':
      return queue.map((prompt) => held(prompt, now));
    case 'resume':
      return queue.map((prompt) => (prompt.state === 'held' ? { ...prompt, state: 'queued' } : prompt));
  }
}

/** The queue after an event. An event that does not fit a prompt's state changes nothing. */
export function reduce(queue: Queue, event: QueueEvent, now: number): Queue {
  const next = step(queue, event, now);
  // Whatever stands behind a held prompt is held too, so that the queue shows what will happen.
  const pause = next.findIndex((prompt) => prompt.state === 'held' && isShown(prompt));
  return pause < 0 ? next : next.map((prompt, index) => (index > pause ? held(prompt, now) : prompt));
}
