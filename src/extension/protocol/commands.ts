// The slash commands that Muster handles itself. Their text never reaches this session's agent.
import type { SlashCommand } from './live.ts';
import type { AgentInfo } from './session.ts';

export const MUSTER_COMMANDS: SlashCommand[] = [
  { name: 'async', description: 'Start side work in a new session', hint: '[--agent A] [--worktree] <prompt>' },
  { name: 'marker', description: 'Mark the latest message', hint: '<kind> <name>' },
  { name: 'rename', description: 'Rename this session', hint: '<title>' },
];

export function slashCommand(text: string): { name: string; rest: string } | undefined {
  const [, name, rest = ''] = /^\s*[/／]([A-Za-z][\w:-]*)(?:\s([^]*))?$/.exec(text) ?? [];
  return name ? { name: name.toLowerCase(), rest } : undefined;
}

/** Why a text cannot be sent from Muster, if it is a command for the agent's terminal alone. */
export function terminalOnly(text: string, agent: AgentInfo, listed: SlashCommand[]): string | undefined {
  const name = slashCommand(text)?.name ?? '';
  const known = listed.find((command) => command.name === name);
  return (known ? known.needsTerminal : agent.terminalCommands?.includes(name))
    ? `/${name} works only in ${agent.label}'s own terminal.`
    : undefined;
}
