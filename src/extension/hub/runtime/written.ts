import type { Remote } from '../../protocol/rpc.ts';
import type { ReaderMethods, TranscriptRef } from '../history/readerProtocol.ts';
import type { QueuedPrompt } from './queue.ts';

/** Returns the ids of those prompts that a transcript has. */
export async function writtenAmong(
  prompts: QueuedPrompt[],
  reader: Remote<ReaderMethods>,
  ref: TranscriptRef,
): Promise<string[]> {
  const written = (
    await reader.locate(
      ref,
      prompts.map(({ id }) => id),
    )
  ).found.map(({ asked }) => asked);
  const sent = prompts.find(({ id, sentAt }) => sentAt && !written.includes(id));
  if (!sent) return written;
  // Some agents give a prompt an id of their own. Then it is the last prompt, if that has its words and is late enough.
  const lastId = (await reader.promptsFrom(ref)).at(-1);
  const last = lastId && (await reader.message(ref, lastId));
  const isIt = last && last.text.trim() === sent.text.trim() && Date.parse(last.at ?? '') >= sent.sentAt!;
  return isIt ? [...written, sent.id] : written;
}
