import { messageOf } from '../protocol/text.ts';
import * as vscode from './vscode.ts';

let channel: vscode.LogOutputChannel | undefined;
export const logChannel = (): vscode.LogOutputChannel =>
  (channel ??= vscode.window.createOutputChannel('Muster', { log: true }));

export const log = {
  info: (text: string): void => logChannel().info(text),
  error: (error: unknown): void => logChannel().error(messageOf(error)),
};
