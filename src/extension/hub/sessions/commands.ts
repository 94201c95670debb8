import { parseMarker } from '../../protocol/commands.ts';
import type { Prompt } from '../../protocol/live.ts';
import { runAsync } from '../features/links/sideWork.ts';
import { checkedTitle } from '../features/starting/index.ts';
import type { Acting } from '../features/prompting/index.ts';

/** Carries out one of Muster's own slash commands. Returns anything that the person should know. */
export async function runCommand(
  { services, caller, key, unattended }: Acting,
  { name, rest }: { name: string; rest: string },
  { images }: Prompt,
): Promise<string | undefined> {
  const { list, prompts, history, markers } = services;
  // The person may have typed on while this was under way.
  const typed = prompts.draft(key).text;
  const spend = (): void =>
    void (unattended || (prompts.draft(key).text === typed && prompts.saveDraft(key, { text: '', images: [] })));
  if (name === 'async') return runAsync(services, caller, key, { text: rest, images, typed: !unattended }, spend);
  if (images.length) throw new Error(`/${name} takes no images. Remove them, or send them first.`);
  if (name === 'marker') {
    const fields = parseMarker(rest);
    const message = await history.last(key);
    if (!message) throw new Error('There is no message to mark yet.');
    await markers.create(key, { ...fields, messageId: message.id }, 'user');
  } else {
    const title = checkedTitle(rest);
    if (!title) throw new Error('Give the new title: /rename <title>');
    list.update(key, { name: title });
  }
  spend();
  return undefined;
}
