import { QUOTED } from '../slash.ts';

/** Autocorrect turns two hyphens into a dash. */
const DASHES = /^(?:--|[-‐‑−]?[–—―][-‐‑−]?|[‐‑−]{2}|－－)/;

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

/**
 * Flags end at the first word that is not one, or at "--". The rest is the prompt, exactly. Each agent's name is a
 * flag.
 */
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
