// The slash commands that Muster handles itself. Their text never reaches this session's agent.
import type { SlashCommand } from './live.ts';
import { KIND_NAMES, type MarkerKind } from './markers.ts';
import type { AgentInfo } from './session.ts';

export const MUSTER_COMMANDS: SlashCommand[] = [
  { name: 'async', description: 'Start side work in a new session', hint: '[--agent A] [--worktree] <prompt>' },
  { name: 'marker', description: 'Mark the latest message', hint: '<kind> <name>' },
  { name: 'rename', description: 'Rename this session', hint: '<title>' },
];

function slashCommand(text: string): { name: string; rest: string } | undefined {
  const [, name, rest = ''] = /^\s*[/／]([A-Za-z][\w:-]*)(?:\s([^]*))?$/.exec(text) ?? [];
  return name ? { name: name.toLowerCase(), rest } : undefined;
}

/** The name and the rest of the text, if it is one of Muster's commands. */
export function musterCommand(text: string): { name: string; rest: string } | undefined {
  const command = slashCommand(text);
  return MUSTER_COMMANDS.some(({ name }) => name === command?.name) ? command : undefined;
}

/** Why a text cannot be sent from Muster, if it is a command for the agent's terminal alone. */
export function terminalOnly(text: string, agent: AgentInfo, listed: SlashCommand[]): string | undefined {
  const name = slashCommand(text)?.name ?? '';
  const known = listed.find((command) => command.name === name);
  return (known ? known.needsTerminal : agent.terminalCommands?.includes(name))
    ? `/${name} works only in ${agent.label}'s own terminal.`
    : undefined;
}

// Autocorrect turns two hyphens into a dash, and straight quotes into any of these.
const DASHES = /^(?:--|[-‐‑−]?[–—―][-‐‑−]?|[‐‑−]{2}|－－)/;
const QUOTED = /^(?:["“”„‟«»](.*?)["“”‟«»]|['‘’‚‛](.*?)['‘’‛])(?=\s|$)/s;

/** A word, or a quoted phrase, and what follows it. */
function takeValue(text: string, flag: string): [value: string, rest: string] {
  const [taken = '', double, single] = QUOTED.exec(text) ?? /^\S*/.exec(text) ?? [];
  const value = double ?? single ?? taken;
  if (value === taken && /^["“„«'‘]/.test(taken)) throw new Error(`The quote after --${flag} is not closed.`);
  if (!value.trim() || (value === taken && DASHES.test(taken))) throw new Error(`--${flag} needs a value.`);
  return [value, text.slice(taken.length)];
}

export interface AsyncCommand {
  agent?: string;
  model?: string;
  workdir?: string;
  title?: string;
  worktree?: boolean;
  prompt: string;
}

const VALUE_FLAGS = ['agent', 'model', 'workdir', 'title'] as const;

/** Flags end at the first word that is not one, or at "--". The rest is the prompt, exactly. Each agent's name is a flag. */
export function parseAsync(text: string, agents: string[]): AsyncCommand {
  const command: Omit<AsyncCommand, 'prompt'> = {};
  const choose = (agent: string): void => {
    const name = agents.find((each) => each.toLowerCase() === agent.toLowerCase()) ?? agent;
    if (command.agent && command.agent !== name)
      throw new Error(`Choose one agent, not both ${command.agent} and ${name}.`);
    command.agent = name;
  };
  let rest = text.trimStart();
  for (let dashes = DASHES.exec(rest)?.[0]; dashes; dashes = DASHES.exec(rest)?.[0]) {
    const [taken = '', typed = '', equals] = /^([^\s=]*)(=)?/.exec(rest.slice(dashes.length)) ?? [];
    const flag = typed.toLowerCase();
    // A rule, or a dash that opens a sentence, is no flag.
    if (taken && !/^[a-z]/.test(flag)) break;
    rest = rest.slice(dashes.length + taken.length);
    if (!taken) return { ...command, prompt: rest.replace(/^\s/, '') };
    const takesValue = VALUE_FLAGS.find((name) => name === flag);
    if (takesValue) {
      const [value, after] = takeValue(rest.trimStart(), flag);
      if (takesValue === 'agent') choose(value);
      else command[takesValue] = value;
      rest = after;
    } else if (!equals && flag === 'worktree') command.worktree = true;
    else if (!equals && agents.some((name) => name.toLowerCase() === flag)) choose(flag);
    else
      throw new Error(
        `/async has no flag --${taken}. It takes ${[...agents, ...VALUE_FLAGS, 'worktree'].map((name) => `--${name}`).join(', ')}. Put "--" before a prompt that begins with dashes.`,
      );
    rest = rest.trimStart();
  }
  return { ...command, prompt: rest };
}

/** "/marker <kind> <name>". Without a name, the kind suggests one. */
export function parseMarker(text: string): { kind: MarkerKind; name?: string } {
  const [, typed = '', name = ''] = /^\s*([^\s:]*):?\s*([^]*?)\s*$/.exec(text) ?? [];
  const kind = typed ? KIND_NAMES.find((each) => each === typed.toLowerCase()) : 'checkpoint';
  if (!kind)
    throw new Error(
      `"${typed}" is not a kind of marker. Type /marker <kind> <name>, with one of ${KIND_NAMES.join(', ')}.`,
    );
  const [whole, double, single] = QUOTED.exec(name) ?? [];
  return { kind, name: (whole === name ? (double ?? single) : name) || undefined };
}
