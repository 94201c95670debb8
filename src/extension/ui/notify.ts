import * as vscode from 'vscode';
import { messageOf } from '../protocol/text.ts';

let channel: vscode.LogOutputChannel | undefined;
export const logChannel = (): vscode.LogOutputChannel =>
  (channel ??= vscode.window.createOutputChannel('Muster', { log: true }));

export const log = {
  info: (text: string): void => logChannel().info(text),
  error: (error: unknown): void => logChannel().error(messageOf(error)),
};

/** Notifications turn `[text](command:…)` into a link, and labels turn `$(name)` into an icon. This keeps both as text. */
export const inert = (text: string): string => text.replaceAll('](', ']\u200b(').replaceAll('$(', '$\u200b(');

export const showInfo = async <T extends string>(text: string, ...choices: T[]): Promise<T | undefined> =>
  vscode.window.showInformationMessage(inert(text), ...choices);
export const showWarning = async <T extends string>(text: string, ...choices: T[]): Promise<T | undefined> =>
  vscode.window.showWarningMessage(inert(text), ...choices);
export const showError = async <T extends string>(error: unknown, ...choices: T[]): Promise<T | undefined> =>
  vscode.window.showErrorMessage(inert(messageOf(error)), ...choices);

const contexts = new Map<string, boolean>();

export function setContext(name: string, value: boolean): void {
  if (value !== contexts.get(name)) void vscode.commands.executeCommand('setContext', `muster.${name}`, value);
  contexts.set(name, value);
}

/** Resolves only while the workbench is there to answer, which in a browser the extension host can outlive. */
export const workbenchAnswers = async (): Promise<void> =>
  void (await vscode.commands.executeCommand('setContext', 'muster.running', true));
