// What Muster's own slash commands have in common.
import { MUSTER_COMMANDS, slashCommand } from '../../protocol/commands.ts';
import type { Prompt } from '../../protocol/live.ts';

/** A quoted phrase. Autocorrect turns straight quotes into any of these. */
export const QUOTED = /^(?:["“”„‟«»](.*?)["“”‟«»]|['‘’‚‛](.*?)['‘’‛])(?=\s|$)/s;

/** The name and the rest of the text, if it is one of Muster's commands. */
export function musterCommand(text: string): { name: string; rest: string } | undefined {
  const command = slashCommand(text);
  return MUSTER_COMMANDS.some(({ name }) => name === command?.name) ? command : undefined;
}

/** The text of a command that takes nothing else. */
export function textOnly(name: string, { text, images }: Prompt): string {
  if (images.length) throw new Error(`/${name} takes no images. Remove them, or send them first.`);
  return text;
}
