// The prompts of one session that its agent does not yet have in writing, as a pure reducer.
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
  /** When it was held, or its edit began. */
  since?: number;
  /**
   * What came of sending it before. While `checking`, the transcript has not been asked yet. An `unconfirmed` one was not
   * there, and may yet arrive. An `unanswered` one is there, and its turn failed before any reply.
   */
  earlier?: 'checking' | 'unconfirmed' | 'unanswered';
  /** The turn whose work it takes up again. */
  continues?: string;
}

export type Queue = readonly QueuedPrompt[];
export type NewPrompt = Prompt & Pick<QueuedPrompt, 'id' | 'continues'>;

export type QueueEvent =
  /** Only the person's explicit choice puts a prompt `first`. */
  | { type: 'add'; prompt: NewPrompt; first?: boolean }
  | { type: 'take' | 'steer' | 'confirm' | 'putFirst' | 'startEdit' | 'remove'; id: string }
  /** An agent ignores an id that it has met before, so a prompt may go out under a new one. */
  | { type: 'send'; id: string; newId: string }
  | { type: 'endEdit'; id: string; text?: string; newId: string }
  /** The transcript has it. */
  | { type: 'written'; id: string }
  /** The transcript was asked for these, and lacks those that are left. */
  | { type: 'checked'; ids: string[] }
  /** The prompt's turn failed before any reply. It comes back as `newId`, to be tried again. */
  | { type: 'unanswered'; prompt: NewPrompt; newId: string; turnId: string }
  /** Whatever was on its way to the agent comes back. */
  | { type: 'turnOver'; hold: boolean; turnId?: string }
  | { type: 'pause' | 'resume' };

export const isWaiting = ({ state }: QueuedPrompt): boolean => state === 'queued' || state === 'held';

/** A prompt that is on its way shows in the transcript instead. One that is being checked has probably arrived. */
export const isShown = (prompt: QueuedPrompt): boolean =>
  prompt.state === 'joining' || (isWaiting(prompt) && prompt.earlier !== 'checking');

/** The prompt that runs next. Only the first that waits ever does. */
export function nextOf(queue: Queue): QueuedPrompt | undefined {
  const first = queue.find(isWaiting);
  return first?.state === 'queued' && !first.editing && first.earlier !== 'checking' ? first : undefined;
}

/** The prompt at which the queue has stopped for the person, if it has. */
export function stopOf(queue: Queue): QueuedPrompt | undefined {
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
      // A prompt that got no answer is in the transcript, and gives way to one that would run in its place.
      const replaces = event.first || queue.filter(isWaiting).length === 1;
      const kept = queue.filter(
        ({ state, earlier, editing }) => !(replaces && state === 'held' && earlier === 'unanswered' && !editing),
      );
      const added: QueuedPrompt = { ...event.prompt, state: 'queued' };
      return event.first ? [added, ...kept] : [...kept, added];
    }
    case 'take':
      return target && target === nextOf(queue) ? change(event.id, ['queued'], { state: 'taken' }) : queue;
    case 'send':
      return change(event.id, ['taken'], { state: 'sent', id: event.newId });
    case 'steer':
      return target?.editing || target?.earlier ? queue : change(event.id, ['queued', 'held'], { state: 'joining' });
    case 'confirm':
      return change(event.id, ['sent', 'joining'], { state: 'confirmed' });
    case 'putFirst': {
      if (!target || !isShown(target)) return queue;
      const earlier = target.state === 'joining' ? 'unconfirmed' : target.earlier;
      return [{ ...target, state: 'queued', earlier }, ...without(event.id)];
    }
    case 'startEdit':
      return target && isShown(target) ? change(event.id, ['queued', 'held'], { editing: true, since: now }) : queue;
    case 'endEdit': {
      // With other words it is another prompt, whatever the transcript turns out to have of the old one.
      const edited = event.text !== undefined && event.text !== target?.text;
      const patch = edited && { text: event.text, earlier: undefined, id: target?.earlier ? event.newId : event.id };
      return change(event.id, ['queued', 'held'], { editing: undefined, ...patch });
    }
    case 'remove':
      return target && isWaiting(target) ? without(event.id) : queue;
    case 'written':
      return target && !target.editing ? without(event.id) : queue;
    case 'checked':
      return queue.map((prompt) =>
        prompt.earlier === 'checking' && event.ids.includes(prompt.id) ? { ...prompt, earlier: 'unconfirmed' } : prompt,
      );
    case 'unanswered': {
      const { id, text, images, typed } = event.prompt;
      const earlier = queue.some((prompt) => prompt.id === id && prompt.state === 'sent') ? undefined : 'unanswered';
      return [
        { id: event.newId, text, images, typed, earlier, continues: event.turnId, state: 'held', since: now },
        ...without(id),
      ];
    }
    case 'turnOver':
      return queue.map((prompt): QueuedPrompt => {
        if (isWaiting(prompt)) return prompt;
        const earlier = prompt.state === 'taken' ? prompt.earlier : 'checking';
        const continues = prompt.state === 'taken' || !event.hold ? prompt.continues : event.turnId;
        return { ...prompt, earlier, continues, state: event.hold ? 'held' : 'queued', since: now };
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
