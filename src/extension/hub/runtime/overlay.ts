import type { Message } from '../../protocol/message.ts';
import { forPage } from '../history/forPage.ts';
import type { Unsaved } from '../history/transcript.ts';

const PROGRESS_CHARACTERS = 4000;

export interface LiveMessage {
  message: Message;
  /** The same, as pages carry it. */
  page: Message;
  /** The provisional id that it streamed under. */
  was?: string;
}

/** Messages that the agent has streamed and its transcript may not have yet. */
export class Overlay {
  entries: LiveMessage[] = [];
  progress: Record<string, string> = {};

  token(id: string, kind: 'assistant' | 'thinking', text: string): void {
    const before = this.find(id);
    this.put({
      id,
      kind,
      text: (before?.text ?? '') + text,
      at: before?.at ?? new Date().toISOString(),
      streaming: true,
    });
  }

  put(message: Message, replaces?: string): void {
    const entry = { message, page: forPage(message), was: replaces };
    const index = this.entries.findLastIndex(({ message: { id } }) => id === message.id || id === replaces);
    if (index < 0) this.entries.push(entry);
    else this.entries[index] = entry;
  }

  find(id: string): Message | undefined {
    return this.entries.findLast(
      ({ message, was }) => message.id === id || was === id || (message.kind === 'tool' && message.callId === id),
    )?.message;
  }

  drop(matches: (message: Message) => boolean): void {
    this.entries = this.entries.filter(({ message }) => !matches(message));
  }

  /** Ends the replies that `matches` as cut off. Returns each with the message that came before it. */
  cutOff(matches: (message: Message) => boolean): Unsaved[] {
    let afterId: string | undefined;
    return this.entries.flatMap(({ message }) => {
      if (message.kind !== 'assistant' || !matches(message) || !message.text.trim()) {
        if (message.kind === 'user' || message.kind === 'tool') afterId = message.id;
        return [];
      }
      const unsaved = { ...message, streaming: undefined, unsaved: true };
      this.put(unsaved);
      return afterId ? [{ message: unsaved, afterId }] : [];
    });
  }

  setProgress(callId: string, text: string | null, append = false): void {
    const { [callId]: before = '', ...others } = this.progress;
    this.progress =
      text === null ? others : { ...others, [callId]: ((append ? before : '') + text).slice(-PROGRESS_CHARACTERS) };
  }

  /** The streamed messages after the last one that the transcript has. Earlier ones are written, or never will be. */
  beyond(inTranscript: (id: string) => boolean): LiveMessage[] {
    const last = this.entries.findLastIndex(({ message }) => inTranscript(message.id));
    return this.entries.filter(
      ({ message }, index) => index > last || (message.streaming && !inTranscript(message.id)),
    );
  }
}
