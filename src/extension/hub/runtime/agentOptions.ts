import { isDeepStrictEqual } from 'node:util';
import type { LiveStatus } from '../../protocol/live.ts';
import type { Database } from '../base/database.ts';
import { Table } from '../base/tables.ts';

type Options = Pick<LiveStatus, 'controls' | 'commands'>;

/** The models, modes and commands that each agent last listed, so that a tab can offer them without a process. */
export class AgentOptions {
  private readonly table: Table<Options>;
  private readonly held = new Map<string, Options>();

  constructor(db: Database) {
    this.table = new Table(db, 'agent_lists');
  }

  of(agent: string): Options {
    if (!this.held.has(agent)) this.held.set(agent, this.table.get(agent) ?? { controls: [], commands: [] });
    return this.held.get(agent)!;
  }

  remember(agent: string, { controls, commands }: Partial<Options>): void {
    const before = this.of(agent);
    const options = {
      controls: controls?.map((control) => ({ ...control, value: null })) ?? before.controls,
      commands: commands ?? before.commands,
    };
    if (isDeepStrictEqual(before, options)) return;
    this.held.set(agent, options);
    this.table.set(agent, options);
  }
}
