import { messageOf } from '../protocol/text.ts';
import * as vscode from './vscode.ts';

/**
 * Notifications turn `[text](command:…)` into a link, and labels turn `$(name)` into an icon. This keeps both as text.
 */
export const inert = (text: string): string => text.replaceAll('](', ']\u200b(').replaceAll('$(', '$\u200b(');

export const showInfo = async <T extends string>(text: string, ...choices: T[]): Promise<T | undefined> =>
  vscode.window.showInformationMessage(inert(text), ...choices);
export const showWarning = async <T extends string>(text: string, ...choices: T[]): Promise<T | undefined> =>
  vscode.window.showWarningMessage(inert(text), ...choices);
export const showError = async <T extends string>(error: unknown, ...choices: T[]): Promise<T | undefined> =>
  vscode.window.showErrorMessage(inert(messageOf(error)), ...choices);
