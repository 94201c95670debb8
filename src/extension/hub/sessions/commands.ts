import type { Prompt } from '../../protocol/live.ts';
import { checkedTitle } from './create.ts';
import type { Acting } from './intents.ts';

/** Carries out one of Muster's own slash commands. */
export async function runCommand({ services, key, unattended }: Acting, { rest }: { name: string; rest: string }, _prompt: Prompt): Promise<void> {
  const name = checkedTitle(rest);
  if (!name) throw new Error('Give the new title: /rename <title>');
  services.list.update(key, { name });
  if (!unattended) services.prompts.saveDraft(key, { text: '', images: [] });
}
