import { log } from '../log.ts';
import type { PagePanel } from '../pagePanel.ts';
import type { Parts } from '../parts.ts';
import { terminalRevealed } from '../terminals.ts';
import * as vscode from '../vscode.ts';

/** Work in an editor is reported at most this often. */
const REPORT_MS = 1000;

/** Keeps the hub told where the person is looking, since it decides who is notified and what has been seen. */
export function reportPresence({ hub, tabs }: Parts, overview: PagePanel): vscode.Disposable {
  const { window } = vscode;
  let terminalPid: number | undefined;
  let leftTerminalAt = Date.now();
  let timer: NodeJS.Timeout | undefined;

  const report = (): void => {
    timer = undefined;
    const presence = {
      focused: window.state.focused,
      visible: tabs.visible.map(({ key }) => key),
      overview: overview.visible,
      terminal: terminalPid ? { pid: terminalPid, leftAt: leftTerminalAt } : undefined,
      remote: vscode.env.remoteName !== undefined,
    };
    hub.call.setPresence(presence).catch(log.error);
  };
  const leaveTerminal = (): void => {
    const wasThere = Date.now() - leftTerminalAt > REPORT_MS;
    leftTerminalAt = Date.now();
    if (terminalPid && wasThere) report();
    else if (terminalPid) timer ??= setTimeout(report, REPORT_MS);
  };
  const follow = async (terminal: vscode.Terminal | undefined): Promise<void> => {
    const pid = await terminal?.processId;
    if (terminal !== window.activeTerminal) return;
    terminalPid = pid;
    report();
  };
  const enterTerminal = (terminal: vscode.Terminal | undefined): void => {
    [terminalPid, leftTerminalAt] = [undefined, 0];
    void follow(terminal);
  };
  const { Keyboard, Mouse } = vscode.TextEditorSelectionChangeKind;

  void follow(window.activeTerminal);
  hub.offline.event((reason) => reason === null && report());
  tabs.changed.event(report);
  overview.shownOrHidden.event(report);
  return vscode.Disposable.from(
    window.onDidChangeWindowState(report),
    window.onDidChangeActiveTerminal(enterTerminal),
    terminalRevealed.event(enterTerminal),
    tabs.used.event(leaveTerminal),
    window.onDidChangeTextEditorSelection(({ kind }) => (kind === Keyboard || kind === Mouse) && leaveTerminal()),
    onFrontTabChanged(({ input }) => input instanceof vscode.TabInputTerminal || leaveTerminal()),
    { dispose: () => clearTimeout(timer) },
  );
}

/** A tab's title or its mark of unsaved changes can change by itself, and that is not the person's doing. */
function onFrontTabChanged(listener: (tab: vscode.Tab) => unknown): vscode.Disposable {
  const { tabGroups } = vscode.window;
  const front = (): string => {
    const { viewColumn, tabs, activeTab } = tabGroups.activeTabGroup;
    return `${viewColumn} ${tabs.length} ${activeTab && tabs.indexOf(activeTab)}`;
  };
  let last = front();
  const look = (): void => {
    const tab = tabGroups.activeTabGroup.activeTab;
    if (tab && last !== front()) listener(tab);
    last = front();
  };
  return vscode.Disposable.from(tabGroups.onDidChangeTabs(look), tabGroups.onDidChangeTabGroups(look));
}
