import { isDeepStrictEqual } from 'node:util';
import type { LiveStatus } from '../../protocol/live.ts';
import { type Database, Table } from '../base/database.ts';

type Lists = Pick<LiveStatus, 'controls' | 'commands'>;

/** The models, modes and commands that each agent last listed, so that a tab can offer them without a process. */
export class AgentLists {
  private readonly table: Table<Lists>;
  private readonly held = new Map<string, Lists>();

  constructor(db: Database) {
    this.table = new Table(db, 'state');
  }

  of(agent: string): Lists {
    if (!this.held.has(agent)) this.held.set(agent, this.table.get(`lists ${agent}`) ?? { controls: [], commands: [] });
    return this.held.get(agent)!;
  }

  remember(agent: string, { controls, commands }: Partial<Lists>): void {
    const before = this.of(agent);
    const lists = {
      controls: controls?.map((control) => ({ ...control, value: null })) ?? before.controls,
      commands: commands ?? before.commands,
    };
    if (isDeepStrictEqual(before, lists)) return;
    this.held.set(agent, lists);
    this.table.set(`lists ${agent}`, lists);
  }
}
