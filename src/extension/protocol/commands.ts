// The slash commands that Muster handles itself. Their text never reaches an agent.
import type { SlashCommand } from './live.ts';

export const MUSTER_COMMANDS: SlashCommand[] = [{ name: 'rename', description: 'Rename this session', hint: '<title>' }];

/** The name and the rest of the text, if it is one of Muster's commands. */
export function musterCommand(text: string): { name: string; rest: string } | undefined {
  const [, typed, rest = ''] = /^\s*[/／]([A-Za-z]+)(?:\s([^]*))?$/.exec(text) ?? [];
  const name = typed?.toLowerCase();
  return name && MUSTER_COMMANDS.some((command) => command.name === name) ? { name, rest } : undefined;
}
