import fuzzysort from 'fuzzysort';
import type { SessionRow } from '../../protocol/session.ts';
import { statusLabel, waitLabel } from '../../protocol/status.ts';
import { age, baseName, dayAndTime } from '../../protocol/text.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import { shortId } from '../tree/sessionItem.ts';
import * as vscode from '../vscode.ts';

const SHOWN = 100;
const REFILL_MS = 250;

export type Fits = (row: SessionRow) => boolean;

/**
 * A fuzzy picker that sends the workbench only its best matches, so that it is as quick with 20,000 sessions. With
 * `startNew`, it also offers a new session.
 */
export async function pickSession(
  { store, hub, tabs }: Parts,
  question: string,
  fits: Fits = () => true,
  startNew?: () => Promise<SessionRow | undefined>,
): Promise<SessionRow | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { key: string }>();
  const rankOf = ({ key, archived }: SessionRow): number => (key === tabs.latestKey ? 0 : archived ? 2 : 1);
  const fill = (): void => {
    const rows = store
      .all()
      .filter((row) => !row.parent && fits(row))
      .toSorted((a, b) => b.updatedAt - a.updatedAt);
    const titles = Map.groupBy(rows, ({ title }) => title);
    const keys = [
      'title',
      (row: SessionRow) =>
        `${baseName(row.project)} ${baseName(row.workdir)} ${row.branch ?? ''} ${row.agent} ${row.host ?? ''} ${shortId(row)}`,
    ];
    const best = picker.value.trim()
      ? fuzzysort.go(picker.value, rows, { keys, limit: SHOWN, threshold: 0 }).map(({ obj }) => obj)
      : rows.toSorted((a, b) => rankOf(a) - rankOf(b)).slice(0, SHOWN);
    picker.placeholder = rows.length || startNew ? question : `${question} There is none that this applies to.`;
    const items = best.map((row) => ({
      key: row.key,
      alwaysShow: true,
      label: inert(row.title),
      iconPath: new vscode.ThemeIcon(store.agent(row.agent).icon),
      description: inert(
        [
          row.host,
          baseName(row.worktree ? row.project : row.workdir),
          titles.get(row.title)!.length > 1 && dayAndTime(row.createdAt),
          row.wait?.reason === 'finished' ? waitLabel(row.wait) : statusLabel(store.current(row)),
          age(row.updatedAt, Date.now()),
          row.archived && 'archived',
        ]
          .filter(Boolean)
          .join(' · '),
      ),
    }));
    const fresh = { key: '', alwaysShow: true, label: 'New Session…', iconPath: new vscode.ThemeIcon('add') };
    picker.items = startNew ? [...items, fresh] : items;
  };
  let typedAt = 0;
  picker.onDidChangeValue(() => {
    fill();
    typedAt = Date.now();
  });
  fill();
  const chosen = new Promise<string | undefined>((resolve) => {
    picker.onDidAccept(() => {
      // The workbench names a row by its position, which just after typing is one in the list from before.
      const item = (Date.now() - typedAt > REFILL_MS && picker.selectedItems[0]) || picker.items[0];
      if (item) resolve(item.key);
    });
    picker.onDidHide(() => resolve(undefined));
  });
  showSteadily(picker);
  let open = true;
  if (!picker.items.length)
    hub.call.settled().then(
      () => open && fill(),
      () => {},
    );
  const key = await chosen;
  open = false;
  picker.dispose();
  return key === '' ? startNew?.() : store.get(key ?? '');
}
