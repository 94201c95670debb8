import * as z from 'zod';
import type { AcpCommand } from '../../protocol/hub.ts';
import { obj } from '../../protocol/json.ts';
import type { AgentInfo } from '../../protocol/session.ts';
import { findProgram } from '../base/program.ts';
import { AcpAgent } from './acp/agent.ts';
import { claude } from './claude/agent.ts';
import { codex } from './codex/agent.ts';
import type { Agent, Environment } from './contract.ts';
import { GEMINI, Gemini } from './gemini/agent.ts';

const BUILT_IN = [claude, codex];
const commandSchema = z.object({ command: z.string().trim().min(1), args: z.array(z.string()).optional() });

function refusal(name: string): string | undefined {
  if (!name || /[:@]/.test(name)) return 'needs a name without ":" or "@"';
  return ['muster', ...BUILT_IN.map(({ info }) => info.name)].includes(name.toLowerCase())
    ? 'has a name that Muster uses itself'
    : undefined;
}

/** The agents that one window can run, by its own settings and PATH. */
export class AgentSet {
  constructor(
    readonly all: Agent[],
    /** What is wrong in the settings. */
    readonly problems: string[],
  ) {}

  /** The labels of agents that would be offered if they were installed. */
  get absent(): string[] {
    return this.all.some((agent) => agent instanceof Gemini) ? [] : [new Gemini(GEMINI).info.label];
  }

  /** The names of those whose program cannot be found. */
  async notFound(environment: Environment): Promise<string[]> {
    const found = await Promise.all(this.all.map((agent) => agent.program(environment).catch(() => undefined)));
    return this.all.flatMap(({ info }, index) => (found[index] ? [] : info.name));
  }

  /** An agent's name as a model may write it: in any case, or as its label. */
  named(text: string): string {
    const fits = (name: string): boolean => name.toLowerCase() === text.trim().toLowerCase();
    return (this.all.find(({ info }) => fits(info.name) || fits(info.label)) ?? this.get(text)).info.name;
  }

  get(name: string): Agent {
    const agent = this.all.find(({ info }) => info.name === name);
    if (agent) return agent;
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

  async configure({ settings, env }: Environment): Promise<AgentSet> {
    const installed = await findProgram({ label: '', command: GEMINI.command }, env).catch(() => undefined);
    const commands = new Map<string, AcpCommand>(installed ? [['gemini', GEMINI]] : []);
    const problems: string[] = [];
    for (const [typed, value] of Object.entries(obj(settings.acpAgents))) {
      const [name, { data: command }] = [typed.trim().replace(/^gemini$/i, 'gemini'), commandSchema.safeParse(value)];
      if (command && !refusal(name)) commands.set(name, command);
      else
        problems.push(
          `The agent "${typed}" in muster.acp.agents ${refusal(name) ?? 'needs a "command", and its "args" must be a list of texts'}.`,
        );
    }
    const configured = [...commands].map(([name, command]) => {
      const id = JSON.stringify([name, command]);
      const agent = this.byCommand.get(id) ?? (name === 'gemini' ? new Gemini(command) : new AcpAgent(name, command));
      this.byCommand.set(id, agent);
      this.byName.set(name, agent);
      return agent;
    });
    return new AgentSet([...BUILT_IN, ...configured], problems);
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
}
