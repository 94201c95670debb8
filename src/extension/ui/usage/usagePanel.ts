// The tab of Show Usage.
import type { UsageView } from '../../protocol/usageIntents.ts';
import { baseName, dayAndTime } from '../../protocol/text.ts';
import {
  cacheShare,
  type Grouping,
  type NamedRow,
  type UsageData,
  type UsageReport,
  type UsageRow,
} from '../../protocol/usage.ts';
import { hostsOf } from '../hostSearch.ts';
import { showInfo } from '../notify.ts';
import { PagePanel } from '../pagePanel.ts';
import type { Parts } from '../parts.ts';
import type { SessionStore } from '../sessionStore.ts';
import { tilde } from '../tree/sessionItem.ts';
import * as vscode from '../vscode.ts';
import { openSetting } from '../workbench.ts';
import { accountName } from './accounts.ts';

const REDRAW_MS = 400;

function namesOf(store: SessionStore, by: Grouping, key: string): Pick<NamedRow, 'name' | 'detail'> {
  if (by === 'project') return { name: baseName(key), detail: tilde(key) };
  if (by !== 'session') return { name: by === 'agent' ? store.agent(key).label : key };
  const [row, { label }] = [store.anywhere(key), store.agent(key.slice(0, key.indexOf(':')))];
  return {
    name: row?.title ?? 'No longer listed',
    detail: `${label} · ${row ? `${baseName(row.project)} · ${dayAndTime(row.createdAt).slice(0, -3)}` : key.slice(-6)}`,
  };
}

/** The hub's order is by cost, and stays among rows that are equal. */
function sorted(store: SessionStore, rows: UsageRow[], { query: { by }, sort, descending }: UsageView): UsageRow[] {
  const valueOf = (row: UsageRow): number | string =>
    sort === 'name'
      ? namesOf(store, by, row.key).name.toLowerCase()
      : sort === 'share'
        ? cacheShare(row)
        : (row[sort] ?? -1);
  return rows
    .map((row) => ({ row, value: valueOf(row) }))
    .toSorted((a, b) => (descending ? -1 : 1) * (Number(a.value > b.value) - Number(a.value < b.value)))
    .map(({ row }) => row);
}

async function exportCsv({ store }: Parts, view: UsageView, { rows, complete }: UsageReport): Promise<void> {
  if (!complete) throw new Error('Muster is still counting. Export once it has finished.');
  const { by } = view.query;
  const [folder] = vscode.workspace.workspaceFolders ?? [];
  const file = await vscode.window.showSaveDialog({
    defaultUri: folder && vscode.Uri.joinPath(folder.uri, `usage-by-${by}.csv`),
    filters: { CSV: ['csv'] },
  });
  if (!file) return;
  const { usageCsv } = await import('./usageCsv.ts');
  const named = sorted(store, rows, view).map((row) => ({
    ...row,
    ...namesOf(store, by, row.key),
    session: by === 'session' ? store.anywhere(row.key) : undefined,
  }));
  await vscode.workspace.fs.writeFile(file, Buffer.from(usageCsv(by, named)));
  vscode.window.setStatusBarMessage('Usage was exported', 5000);
}

async function carryOut(parts: Parts, name: string, args: unknown): Promise<UsageData | void> {
  const { store, hub, tabs } = parts;
  const { checked, usageIntents } = await import('../../protocol/schemas.ts');
  if (name === 'setPrices') return openSetting('muster.prices');
  if (name === 'countHost') {
    const { host } = checked(usageIntents.countHost, args);
    return hostsOf(parts).includes(host) ? hub.call.countHost(host) : undefined;
  }
  if (name === 'open') {
    const { id, range } = checked(usageIntents.open, args);
    const row = store.anywhere(id);
    if (!row) return void showInfo('Muster no longer lists this session. What it used stays counted.');
    const messageId = await hub.call.costliestTurn(row.key, range).catch(() => null);
    return tabs.show(row.key, { effect: messageId ? { type: 'jump', messageId } : undefined });
  }
  if (name !== 'report' && name !== 'export') throw new Error(`Unknown intent ${name}`);
  const view = checked(usageIntents.report, args);
  const report = await hub.call.usage(view.query, name === 'export');
  if (name === 'export') return exportCsv(parts, view, report);
  return {
    ...report,
    count: report.rows.length,
    rows: sorted(store, report.rows, view)
      .slice(0, view.shown)
      .map((row) => ({ ...row, ...namesOf(store, view.query.by, row.key) })),
    agents: Object.fromEntries(store.agents.map((agent) => [agent.name, agent.label])),
    accounts: store.accounts.map((account) => ({ ...account, name: accountName(store, account) })),
  };
}

export function usagePanel(parts: Parts): PagePanel {
  const panel = new PagePanel(parts.context.extensionUri, {
    name: 'usage',
    viewType: 'muster.usage',
    icon: 'graph',
    redrawMs: REDRAW_MS,
    carryOut: (name, args) => carryOut(parts, name, args),
  });
  parts.store.accountsChanged.event(panel.changed);
  return panel;
}
