import * as z from 'zod';
import type { AcpCommand } from '../../protocol/hub.ts';
import { obj } from '../../protocol/json.ts';
import type { AgentInfo } from '../../protocol/session.ts';
import { AcpAgent, type Command, type Installable } from './acp/agent.ts';
import { claude } from './claude/agent.ts';
import { codex } from './codex/agent.ts';
import type { Agent, Environment } from './contract.ts';
import { copilot } from './copilot/agent.ts';
import { gemini } from './gemini/agent.ts';
import { openCode } from './opencode/agent.ts';

const BUILT_IN = [claude, codex];
const INSTALLABLE = [gemini, copilot, openCode];
const commandSchema = z.object({ command: z.string().trim().min(1), args: z.array(z.string()).optional() });

function refusal(name: string): string | undefined {
  if (!name || /[:@]/.test(name)) return 'needs a name without ":" or "@"';
  return ['muster', ...BUILT_IN.map(({ info }) => info.name)].includes(name.toLowerCase())
    ? 'has a name that Muster uses itself'
    : undefined;
}

/** The agent with an adapter of its own that an entry of `muster.acp.agents` runs. */
const recognised = (name: string, { command, args = [] }: AcpCommand): Installable | undefined =>
  INSTALLABLE.find((each) => each.name === name.toLowerCase()) ??
  INSTALLABLE.find(({ program }) => [command, ...args].some((word) => program?.test(word)));

/** The agents that one window can run, by its own settings and PATH. */
export class AgentSet {
  constructor(
    readonly all: Agent[],
    /** What is wrong in the settings. */
    readonly problems: string[],
    /** Those that would be offered if they were installed. */
    readonly absent: Agent[] = [],
    /** The names that the settings give to agents which have one of their own. */
    private readonly aliases = new Map<string, string>(),
  ) {}

  /** The names of those whose program cannot be found. */
  async notFound(environment: Environment): Promise<string[]> {
    const found = await Promise.all(this.all.map((agent) => agent.program(environment).catch(() => undefined)));
    return [...this.all.filter((_, index) => !found[index]), ...this.absent].map(({ info }) => info.name);
  }

  /** An agent's name as a model may write it: in any case, or as its label. */
  named(text: string): string {
    const fits = (name: string): boolean => name.toLowerCase() === text.trim().toLowerCase();
    return (this.all.find(({ info }) => fits(info.name) || fits(info.label)) ?? this.get(text)).info.name;
  }

  get(name: string): Agent {
    const agent = this.all.find(({ info }) => info.name === (this.aliases.get(name) ?? name));
    if (agent) return agent;
    const { label } = this.absent.find(({ info }) => info.name === name)?.info ?? {};
    if (label) throw new Error(`${label} was not found. "Muster: Check Setup" says how to install it.`);
    throw new Error(
      `There is no agent named "${name}". Choose from: ${this.all.map(({ info }) => info.name).join(', ')}.`,
    );
  }
}

/** Every agent that any window has had. */
export class Agents {
  /** Windows with the same command share an agent, which learns what it lacks as it runs. */
  private readonly byCommand = new Map<string, Agent>();
  private readonly byName = new Map(BUILT_IN.map((agent) => [agent.info.name, agent]));

  async configure(environment: Environment): Promise<AgentSet> {
    const { paths, acpAgents } = environment.settings;
    const [agents, aliases] = [new Map<string, Agent>(), new Map<string, string>()];
    const problems: string[] = [];
    for (const [typed, value] of Object.entries(obj(acpAgents))) {
      const [name, { data: command }] = [typed.trim(), commandSchema.safeParse(value)];
      if (!command || refusal(name)) {
        problems.push(
          `The agent "${typed}" in muster.acp.agents ${refusal(name) ?? 'needs a "command", and its "args" must be a list of texts'}.`,
        );
        continue;
      }
      const known = recognised(name, command);
      // A second entry for the same agent has another command, so it stays an agent of its own.
      const kind = known && !agents.has(known.name) ? known : undefined;
      if (kind) aliases.set(name, kind.name);
      agents.set(kind?.name ?? name, this.make(kind?.name ?? name, command, kind));
    }
    const absent: Agent[] = [];
    for (const kind of INSTALLABLE.filter(({ name }) => !agents.has(name))) {
      const { name, args, installFrom } = kind;
      const [typed, setting] = [paths[name]?.trim(), kind.program && `muster.${name}.path`];
      const agent = this.make(name, { command: typed || name, args, setting, installFrom }, kind);
      if (typed || (await agent.program(environment).catch(() => undefined))) agents.set(name, agent);
      else absent.push(agent);
    }
    const offered = [...new Set([...INSTALLABLE.flatMap(({ name }) => agents.get(name) ?? []), ...agents.values()])];
    for (const agent of offered) this.byName.set(agent.info.name, agent);
    return new AgentSet([...BUILT_IN, ...offered], problems, absent, aliases);
  }

  /** Makes an agent that is not installed known by its label, since its history is read. */
  introduce(agent: Agent): void {
    if (!this.byName.has(agent.info.name)) this.byName.set(agent.info.name, agent);
  }

  /** For reading and labelling only. What is run comes from the asking window's own set. */
  find(name: string): Agent | undefined {
    return this.byName.get(name);
  }

  get infos(): AgentInfo[] {
    return [...this.byName.values()].map(({ info }) => info);
  }

  labelOf(name: string): string {
    return this.find(name)?.info.label ?? name;
  }

  private make(name: string, command: Command, kind: Installable | undefined): Agent {
    const id = JSON.stringify([name, command]);
    if (!this.byCommand.has(id)) this.byCommand.set(id, kind?.make(command) ?? new AcpAgent(name, command));
    return this.byCommand.get(id)!;
  }
}
