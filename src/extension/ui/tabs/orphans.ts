import * as vscode from 'vscode';
import { serial } from '../../protocol/async.ts';
import { log } from '../log.ts';
import { workbenchAnswers } from '../workbench.ts';
import { uriOfTab } from './uris.ts';

const identity = ({ input }: vscode.Tab): string | undefined =>
  input instanceof vscode.TabInputWebview ? input.viewType : uriOfTab({ input })?.toString();

/** Opening a tab can make VS Code describe all tabs anew, and it then refuses the old descriptions. */
function closeReplaced(orphan: vscode.Tab): Thenable<boolean> {
  const { tabGroups } = vscode.window;
  const tabs = tabGroups.all.find(({ viewColumn }) => viewColumn === orphan.group.viewColumn)?.tabs ?? [];
  return tabGroups.close(
    tabs.filter((tab) => !tab.isActive && identity(tab) === identity(orphan)),
    true,
  );
}

/** Long enough for VS Code to hand over a tab that it is restoring. */
const HAND_OVER_MS = 1500;

/**
 * When the extension host restarts, after a crash or an update, VS Code keeps the old pages and connects them to nothing.
 * This replaces each as it comes into view. `replace` opens a new tab for an orphan, and returns nothing for any other.
 */
export function replaceOrphans(replace: (tab: vscode.Tab) => Thenable<unknown> | undefined): vscode.Disposable {
  const { tabGroups } = vscode.window;
  const inView = (): vscode.Tab[] => tabGroups.all.flatMap(({ activeTab }) => activeTab ?? []);
  const inTurn = serial();
  let timer: NodeJS.Timeout | undefined;
  const look = async (tabs: vscode.Tab[]): Promise<void> => {
    await workbenchAnswers();
    for (const tab of inView().filter((each) => tabs.includes(each)))
      await replace(tab)?.then(() => closeReplaced(tab));
  };
  const lookSoon = (): void => {
    const tabs = inView();
    clearTimeout(timer);
    timer = setTimeout(() => inTurn(() => look(tabs)).catch(log.error), HAND_OVER_MS);
  };
  lookSoon();
  return vscode.Disposable.from(tabGroups.onDidChangeTabs(lookSoon), tabGroups.onDidChangeTabGroups(lookSoon), {
    dispose: () => clearTimeout(timer),
  });
}
