import { setTimeout as sleep } from 'node:timers/promises';
import { serial } from '../../protocol/async.ts';
import { log } from '../log.ts';
import { workbenchAnswers } from '../workbench.ts';
import { uriOfTab } from './uris.ts';
import * as vscode from '../vscode.ts';

const OPEN_MS = 10_000;

/** Opens a new tab for an orphan, and returns nothing for any other tab. */
type Replace = (tab: vscode.Tab) => Thenable<unknown> | undefined;

const identity = ({ input }: vscode.Tab): string | undefined =>
  input instanceof vscode.TabInputWebview ? input.viewType : uriOfTab({ input })?.toString();

/** Opening a tab can make VS Code describe all tabs anew, and it then refuses the old descriptions. */
const tabsBeside = ({ group }: vscode.Tab): readonly vscode.Tab[] =>
  vscode.window.tabGroups.all.find(({ viewColumn }) => viewColumn === group.viewColumn)?.tabs ?? [];

async function swap(orphan: vscode.Tab, replace: Replace): Promise<void> {
  const arrangement = (): string => String(tabsBeside(orphan).map(({ isActive }) => isActive));
  const before = arrangement();
  const opening = replace(orphan);
  if (!opening) return;
  await opening;
  // Two maps differ only in that the new one is in front, which VS Code reports a moment later.
  for (let waited = 0; arrangement() === before; waited += 50) {
    if (waited > OPEN_MS) return;
    await sleep(50);
  }
  const behind = tabsBeside(orphan).filter((tab) => !tab.isActive && identity(tab) === identity(orphan));
  await vscode.window.tabGroups.close(behind, true);
}

/** Long enough for VS Code to hand over a tab that it is restoring. */
const HAND_OVER_MS = 1500;

/**
 * When the extension host restarts, after a crash or an update, VS Code keeps the old pages and connects them to nothing.
 * This replaces each as it comes into view.
 */
export function replaceOrphans(replace: Replace): vscode.Disposable {
  const { tabGroups } = vscode.window;
  const inView = (): vscode.Tab[] => tabGroups.all.flatMap(({ activeTab }) => activeTab ?? []);
  const oneAtATime = serial();
  let timer: NodeJS.Timeout | undefined;
  const look = async (tabs: vscode.Tab[]): Promise<void> => {
    await workbenchAnswers();
    for (const tab of inView().filter((each) => tabs.includes(each))) await swap(tab, replace);
  };
  const lookSoon = (): void => {
    const tabs = inView();
    clearTimeout(timer);
    timer = setTimeout(() => oneAtATime(() => look(tabs)).catch(log.error), HAND_OVER_MS);
  };
  lookSoon();
  return vscode.Disposable.from(tabGroups.onDidChangeTabs(lookSoon), tabGroups.onDidChangeTabGroups(lookSoon), {
    dispose: () => clearTimeout(timer),
  });
}
