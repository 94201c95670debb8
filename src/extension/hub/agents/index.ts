import * as z from 'zod';
import type { AcpCommand } from '../../protocol/hub.ts';
import { obj } from '../../protocol/json.ts';
import { AcpAgent } from './acp/agent.ts';
import { claude } from './claude/agent.ts';
import { codex } from './codex/agent.ts';
import type { Agent, Environment } from './contract.ts';
import { GEMINI, Gemini } from './gemini/agent.ts';
import { findProgram } from '../base/program.ts';

const BUILT_IN = [claude, codex];
const commandSchema = z.object({ command: z.string().trim().min(1), args: z.array(z.string()).optional() });

function refusal(name: string): string | undefined {
  if (!name || /[:@]/.test(name)) return 'needs a name without ":" or "@"';
  return ['muster', ...BUILT_IN.map(({ info }) => info.name)].includes(name.toLowerCase())
    ? 'has a name that Muster uses itself'
    : undefined;
}

/** The agents that can be run, by name. */
export class Agents {
  private configured = new Map<string, AcpAgent>();

  /** Takes in the ACP agents of a window's settings, and returns what is wrong with any. */
  async configure({ settings, env }: Environment): Promise<string[]> {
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
    this.configured = new Map(
      [...commands].map(([name, command]) => [
        name,
        Object.assign(
          this.configured.get(name) ?? (name === 'gemini' ? new Gemini(command) : new AcpAgent(name, command)),
          { command },
        ),
      ]),
    );
    return problems;
  }

  all(): Agent[] {
    return [...BUILT_IN, ...this.configured.values()];
  }

  /** The labels of agents that would be offered if they were installed. */
  absent(): string[] {
    return this.configured.has('gemini') ? [] : [new Gemini(GEMINI).info.label];
  }

  /** The names of those whose program cannot be found. */
  async notFound(environment: Environment): Promise<string[]> {
    const found = await Promise.all(this.all().map((agent) => agent.program(environment).catch(() => undefined)));
    return this.all().flatMap(({ info }, index) => (found[index] ? [] : info.name));
  }

  get(name: string): Agent {
    const agent = this.all().find(({ info }) => info.name === name);
    if (!agent)
      throw new Error(
        `There is no agent named "${name}". Choose from: ${this.all()
          .map(({ info }) => info.name)
          .join(', ')}.`,
      );
    return agent;
  }
}
