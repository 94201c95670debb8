import { setTimeout as sleep } from 'node:timers/promises';
import type { WindowMethods } from '../protocol/hub.ts';
import type { Local } from '../protocol/rpc.ts';
import { oneLine } from '../protocol/text.ts';
import { runOnce, runOnceOnWindows } from '../system/runOnce.ts';
import { inert } from './notify.ts';
import * as vscode from './vscode.ts';
import { CHILD_VARIABLES } from './windowContext.ts';

const FOCUS_WINDOW = 'workbench.action.focusWindow';
const PID_MS = 1000;
const START_MS = 10_000;
/** After a reload, the editor takes up to this long to bring its terminals back. */
const RESTORE_SECONDS = 6;
const FOCUS_MS = 1500;

/** Muster has brought a terminal forward, which VS Code does not report if that was the active one already. */
export const terminalRevealed = new vscode.EventEmitter<vscode.Terminal>();

async function terminalOf(pids: number[]): Promise<vscode.Terminal | undefined> {
  const { terminals } = vscode.window;
  // A terminal whose process never started never says.
  const own = await Promise.all(
    terminals.map((terminal) => Promise.race([terminal.processId, sleep(PID_MS, undefined)])),
  );
  return terminals[own.findIndex((pid) => pid !== undefined && pids.includes(pid))];
}

/**
 * Older desktop versions lack the command, and focus a window when its own folder is opened again. A browser has no
 * way.
 */
async function focusWindow(): Promise<boolean> {
  if (vscode.window.state.focused) return true;
  const own = vscode.workspace.workspaceFile ?? vscode.workspace.workspaceFolders?.[0]?.uri;
  if ((await vscode.commands.getCommands()).includes(FOCUS_WINDOW)) await vscode.commands.executeCommand(FOCUS_WINDOW);
  else if (own && vscode.env.uiKind === vscode.UIKind.Desktop)
    await vscode.commands.executeCommand('vscode.openFolder', own, { forceNewWindow: true });
  else return false;
  for (let waited = 0; waited < FOCUS_MS && !vscode.window.state.focused; waited += 50) await sleep(50);
  return vscode.window.state.focused;
}

/** What the hub may ask of this window's terminals. */
export const terminalMethods: Local<
  Pick<
    WindowMethods,
    'revealTerminal' | 'openTerminal' | 'closeTerminal' | 'confirmEndTerminal' | 'confirmResumeOnHost'
  >
> = {
  async revealTerminal(pids) {
    let terminal = await terminalOf(pids);
    while (!terminal && process.uptime() < RESTORE_SECONDS) terminal = await sleep(200).then(() => terminalOf(pids));
    if (!terminal) return null;
    terminal.show();
    terminalRevealed.fire(terminal);
    return {
      where: `the terminal "${terminal.name}" of the window "${vscode.workspace.name ?? 'Untitled'}"`,
      focused: await focusWindow(),
    };
  },
  async openTerminal({ name, file, args, cwd, env }) {
    const terminal = vscode.window.createTerminal({
      name: inert(oneLine(name, 40)),
      ...(process.platform === 'win32' ? runOnceOnWindows : runOnce)(file, args, Date.now() + START_MS),
      cwd,
      // A terminal inherits whatever it is not told to drop.
      env: { ...Object.fromEntries(CHILD_VARIABLES.map((variable) => [variable, null])), ...env },
      // The Python extension types its activation command into every new terminal that is not hidden at first.
      hideFromUser: true,
    });
    terminal.show();
    const pid = await Promise.race([terminal.processId, sleep(START_MS, undefined)]);
    if (pid) return pid;
    terminal.dispose();
    throw new Error('The terminal did not start.');
  },
  async confirmEndTerminal(title) {
    const detail = 'Anything that you have typed there and not sent will be lost. The conversation is kept.';
    return !!(await vscode.window.showWarningMessage(
      inert(`End "${title}" in its terminal?`),
      { modal: true, detail },
      'End It There',
    ));
  },
  async confirmResumeOnHost(title, host, folder) {
    const detail = `The agent starts there in a new tmux session, in ${folder}, and goes on after you close its terminal.`;
    return !!(await vscode.window.showWarningMessage(
      inert(`Resume "${title}" on ${host}?`),
      { modal: true, detail },
      'Resume',
    ));
  },
  closeTerminal: async (pid) => (await terminalOf([pid]))?.dispose(),
};
