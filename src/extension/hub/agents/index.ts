import { claude } from './claude/agent.ts';
import { codex } from './codex/agent.ts';
import type { Agent } from './contract.ts';

/** The agents that can be run, by name. */
export class Agents {
  private readonly agents = new Map([claude, codex].map((agent) => [agent.info.name, agent]));

  all(): Agent[] {
    return [...this.agents.values()];
  }

  get(name: string): Agent {
    const agent = this.agents.get(name);
    if (!agent) throw new Error(`There is no agent named "${name}". Choose from: ${[...this.agents.keys()].join(', ')}.`);
    return agent;
  }
}
