import * as vscode from './vscode.ts';

const contexts = new Map<string, boolean>();

export function setContext(name: string, value: boolean): void {
  if (value !== contexts.get(name)) void vscode.commands.executeCommand('setContext', `muster.${name}`, value);
  contexts.set(name, value);
}

/** Resolves only while the workbench is there to answer, which in a browser the extension host can outlive. */
export const workbenchAnswers = async (): Promise<void> =>
  void (await vscode.commands.executeCommand('setContext', 'muster.running', true));

/** Muster's settings have machine scope, which a remote window keeps in a tab of its own. */
export const openSetting = async (query: string): Promise<void> =>
  void (await vscode.commands.executeCommand(`workbench.action.open${vscode.env.remoteName ? 'Remote' : ''}Settings`, {
    query,
  }));
