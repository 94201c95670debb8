import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { totalsLabel } from '../../protocol/changes.ts';
import { reviewLabel } from '../../protocol/review.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { type Mood, MOODS, STALE_MS, statusLabel, statusOf } from '../../protocol/status.ts';
import { age, ago, baseName, count, dayAndTime } from '../../protocol/text.ts';
import { costLabel, type SessionCost, shortNumber, tokensOf } from '../../protocol/usage.ts';
import { conflictLabel, nameOf, worktreeWords } from '../../protocol/worktrees.ts';
import { hasMarkers, OFFERED } from '../commands/availability.ts';
import { factLines, glanceOf } from '../glance.ts';
import type { Parts } from '../parts.ts';
import type { SessionStore } from '../sessionStore.ts';
import { sessionUri } from '../tabs/uris.ts';
import * as vscode from '../vscode.ts';
import { worktreeLines, worktreeTraits } from './worktreeItem.ts';

const COST_MS = 500;

export const MOOD_COLORS: Partial<Record<Mood, string>> = {
  waiting: 'muster.waitingForeground',
  failed: 'muster.failedForeground',
  working: 'charts.blue',
  finished: 'charts.green',
};

export const tilde = (folder: string): string =>
  `${folder}/`.startsWith(`${os.homedir()}/`) ? `~${folder.slice(os.homedir().length)}` : folder;

/** The end of an id, since Codex's ids begin with the time. */
export const shortId = ({ id, key }: SessionRow): string => (id ?? key).replace(/@.*/, '').slice(-6);

export function stateIcon(row: SessionRow): vscode.ThemeIcon {
  const { mood } = glanceOf(row);
  return new vscode.ThemeIcon(MOODS[mood], MOOD_COLORS[mood] ? new vscode.ThemeColor(MOOD_COLORS[mood]) : undefined);
}

/** The state comes first, so that no title can push it out of sight. Most sessions are stopped, and say nothing. */
export function stateAndTitle(row: SessionRow): string {
  const { mood, word } = glanceOf(row);
  return mood === 'stopped' ? row.title : `${word} · ${row.title}`;
}

/** Plain text, so that nothing in a title can become a link. */
const tooltipOf = (row: SessionRow, store: SessionStore, cost?: SessionCost | null): string =>
  [
    row.title,
    row.task ? `${row.task.id} ${row.task.title}` : (row.purpose ?? null),
    row.preview,
    '',
    [store.agent(row.agent).label, row.host, tilde(row.workdir), !store.worktreeOf(row) && row.branch]
      .filter(Boolean)
      .join(' · '),
    ...[store.worktreeOf(row) ?? []].flat().flatMap(worktreeLines),
    cost
      ? `Cost: ${costLabel(cost)}${cost.usd === null ? '' : ' at list prices'}${cost.side ? `, with ${costLabel(cost.side)} of side work` : ''} · ${shortNumber(tokensOf(cost))} tokens`
      : null,
    ...factLines(row, Date.now()),
  ]
    .filter((line) => line !== null)
    .join('\n');

/** A tooltip does without the cost while the hub is away. */
export const sessionTooltip = async ({ hub, store }: Pick<Parts, 'hub' | 'store'>, row: SessionRow): Promise<string> =>
  tooltipOf(row, store, (await Promise.race([hub.call.costs([row.key]).catch(() => []), sleep(COST_MS, [])]))[0]);

export const asTraits = (words: unknown[]): string =>
  words
    .filter(Boolean)
    .map((word) => `<${String(word)}>`)
    .join('');

/** Words that menus select rows by. */
export const traitsOf = (row: SessionRow, store: SessionStore): string =>
  asTraits([
    'session',
    row.process.value,
    row.owner,
    row.archived && 'archived',
    row.pinned && 'pinned',
    row.parent && 'subagent',
    row.request && 'answerable',
    hasMarkers(row) && 'marked',
    row.changes && 'changed',
    ...Object.entries(OFFERED).map(([command, fits]) => fits(row) && command),
    store.isTracked(row) && 'tracked',
    row.worktreeGone === 'removed' && 'restorable',
    ...worktreeTraits(store.worktreeOf(row)),
  ]);

/** `withWorktree` makes it the row of its worktree too. */
export function sessionItem(
  row: SessionRow,
  store: SessionStore,
  ambiguous: boolean,
  withWorktree = false,
): vscode.TreeItem {
  const worktree = withWorktree ? store.worktreeOf(row) : undefined;
  const now = Date.now();
  const status = statusLabel(row);
  const item = new vscode.TreeItem(stateAndTitle(row));
  item.description = [
    ambiguous && !worktree && baseName(row.workdir) !== baseName(row.project) && baseName(row.workdir),
    ambiguous && !worktree && dayAndTime(row.createdAt),
    ambiguous && worktree && (row.purpose ?? nameOf(worktree)),
    worktree && (conflictLabel(worktree) ?? (worktree.refusal && 'did not land')),
    (!!row.wait?.resetsAt || statusOf(row) === 'running') && status,
    age(row.updatedAt, now),
    now - row.observedAt > STALE_MS && 'stale',
    ...(worktree ? worktreeWords(worktree, true) : []),
    !worktree && row.worktreeGone && `worktree ${row.worktreeGone}`,
    row.pinned && 'pinned',
    row.task?.id ?? (!(ambiguous && worktree) && row.purpose),
    !!row.markers && count(row.markers, 'marker'),
    worktree ? !ambiguous && nameOf(worktree) : row.changes && totalsLabel(row.changes),
    row.overlaps && `also edited elsewhere: ${baseName(row.overlaps[0]?.path ?? '')}`,
    row.review && reviewLabel(row.review),
    row.continuedIn ? 'continued after /clear' : (row.wait?.text ?? row.preview),
  ]
    .filter(Boolean)
    .join(' · ');
  item.iconPath = glanceOf(row).mood === 'stopped' ? new vscode.ThemeIcon(store.agent(row.agent).icon) : stateIcon(row);
  item.resourceUri = sessionUri(row, 'row');
  item.contextValue = traitsOf(row, store);
  item.command = { command: 'muster.openSession', title: 'Open', arguments: [{ sessionKey: row.key }] };
  item.accessibilityInformation = {
    label: `${row.title}, ${store.agent(row.agent).label}, ${status}, ${ago(row.updatedAt, now)}`,
  };
  return item;
}
