import type { Context } from '../../protocol/live.ts';
import type { Database } from '../base/database.ts';
import type { Entry } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import { SessionTable } from '../sessions/sessionTable.ts';
import type { Turns } from './turns.ts';

type Values = Record<string, string>;

interface Stored {
  /** The values that the person chose, by control id. */
  chosen?: Values;
  /** What the agent last reported to Muster, with any choice that the person has made since. */
  reported?: { at: number; controls: Values; context?: Context };
}

/** Each session's model, mode and other controls, which outlast its process and the hub. */
export class Controls {
  private readonly table: SessionTable<Stored>;
  /** What the person allowed "for this session". It is never stored, so it ends with the hub. */
  private readonly allowed = new Map<string, unknown[]>();

  constructor(
    db: Database,
    list: SessionList,
    private readonly turns: Turns,
  ) {
    this.table = new SessionTable(db, 'controls', list, 'both');
    list.on('deleted', (key) => this.allowed.delete(key));
    list.on('split', (key, former, why) => {
      const { reported } = this.table.get(key) ?? {};
      if (why === 'rewound') this.inherit({ ...former, key }, key);
      else if (reported) this.table.update(key, { reported: { ...reported, context: undefined } });
    });
  }

  chosen(key: string): Values {
    return this.table.get(key)?.chosen ?? {};
  }

  choose(key: string, values: Values): void {
    if (Object.keys(values).length) this.table.update(key, { chosen: { ...this.chosen(key), ...values } });
  }

  allowances(key: string): unknown[] {
    return this.allowed.get(key) ?? [];
  }

  allow(key: string, allowances: unknown[]): void {
    this.allowed.set(key, [...this.allowances(key), ...allowances]);
  }

  forgetAllowances(key: string): void {
    this.allowed.delete(key);
  }

  /**
   * Another process has had the conversation, so what was chosen and allowed here may no longer be what the person
   * wants.
   */
  forget(key: string): void {
    this.forgetAllowances(key);
    if (this.table.get(key)?.chosen) this.table.update(key, { chosen: undefined });
  }

  /** Stores what is in force now. */
  report(entry: Entry, controls: Values, context?: Context | null): void {
    const last = this.last(entry);
    this.table.update(entry.key, {
      reported: { at: Date.now(), controls: { ...last.controls, ...controls }, context: context ?? last.context },
    });
  }

  /** A fork starts with the controls of its source, and so with no wider permissions. */
  inherit(source: Entry, key: string): void {
    const { chosen } = this.table.get(source.key) ?? {};
    this.table.set(key, { chosen, reported: { at: Date.now(), controls: this.last(source).controls } });
  }

  /** The controls and the context as they last were: by Muster's own record, or by the transcript if that is later. */
  last({ key, summary = {} }: Entry): { controls: Values; context?: Context } {
    const [turn, lastEndSeenAt] = [this.turns.last(key), this.turns.lastEndSeenAt(key)];
    const {
      at,
      controls: own,
      context = summary.context,
    } = this.table.get(key)?.reported ?? { at: lastEndSeenAt, controls: this.chosen(key) };
    // A later prompt was sent outside Muster, in a mode that only the transcript can tell.
    const inOwnTurn = turn?.outcome === 'running' && turn.sentAt;
    const { mode: _, ...others } = own;
    const controls = !inOwnTurn && (summary.promptAt ?? 0) > Math.max(at, lastEndSeenAt) ? others : own;
    return (summary.controlsAt ?? 0) > at
      ? { controls: { ...controls, ...summary.controls }, context: summary.context }
      : { controls: { ...summary.controls, ...controls }, context };
  }
}
