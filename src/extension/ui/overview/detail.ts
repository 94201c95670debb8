// One session in full, beside the list.
import { relationOf } from '../../protocol/map.ts';
import type { Brief, Detail } from '../../protocol/overview.ts';
import { isBlocking, refusalOf, type SessionRow } from '../../protocol/session.ts';
import { statusLabel, waitLabel } from '../../protocol/status.ts';
import { clockTime } from '../../protocol/text.ts';
import { factLines } from '../glance.ts';
import type { Parts } from '../parts.ts';
import { worktreeLines } from '../tree/worktreeItem.ts';
import { allowedFor, continueLabel } from './actions.ts';
import type { Member } from './fleet.ts';
import { commandOf } from './inbox.ts';

const MOST_RELATED = 20;

const relatedTo = (row: SessionRow, all: Member[]): Detail['related'] =>
  all
    .filter((member) => relationOf(member.row, row))
    .slice(0, MOST_RELATED)
    .map(({ key, title, row: other }) => ({ key, title, relation: relationOf(other, row)! }));

function stateOf(row: SessionRow): string {
  const { wait } = row;
  if (!wait?.snoozed) return wait ? waitLabel(wait) : statusLabel(row);
  return `${waitLabel(wait)}, snoozed ${wait.snoozed.until ? clockTime(wait.snoozed.until, Date.now()).replace(/^\w+/, 'until') : 'until it changes'}`;
}

/** With `inInbox`, an action is for the whole group that the item stands for. */
export function detailOf(
  { store, waits }: Parts,
  session: Brief,
  said: Detail['said'],
  all: Member[],
  inInbox: boolean,
): Detail {
  const row = store.get(session.key)!;
  const { key, wait, request, owner, host, process } = row;
  const entries = wait ? (isBlocking(wait) ? waits.blocking : wait.group ? waits.later : []) : [];
  const command = commandOf(row);
  const twins = command ? entries.flat().filter((other) => commandOf(other) === command) : [];
  const group = inInbox ? entries.find((rows) => rows.some((other) => other.key === key)) : undefined;
  return {
    session,
    said,
    request,
    state: stateOf(row),
    problem: (!request && wait?.reason !== 'finished' && wait?.text) || store.worktreeOf(row)?.refusal,
    noReply: refusalOf(row, 'prompt')?.reason,
    elsewhere: host
      ? `On ${host}. ${process.note ?? 'It is not running.'}`
      : owner === 'other' || process.value === 'unknown'
        ? process.note
        : undefined,
    keys: group?.map((other) => other.key) ?? [key],
    twins:
      twins.length > 1
        ? twins.map((other) => ({ key: other.key, requestId: other.request!.id, title: other.title }))
        : undefined,
    facts: [...[store.worktreeOf(row) ?? []].flat().flatMap(worktreeLines), ...factLines(row, Date.now())],
    related: relatedTo(row, all),
    workdir: row.workdir,
    claimed: row.claimed,
    can: allowedFor(row, store),
    continueLabel: continueLabel(row),
  };
}
