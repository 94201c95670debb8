import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { strings } from '../../protocol/json.ts';
import { inert, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import * as vscode from '../vscode.ts';
import { setting } from '../windowContext.ts';
import type { Commands } from './register.ts';

/** The names that an SSH configuration and the files that it includes give to hosts. Patterns name none. */
function hostsIn(file: string, read = new Set<string>()): string[] {
  if (read.has(file) || !fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return [];
  read.add(file);
  return [...fs.readFileSync(file, 'utf8').matchAll(/^\s*(host|include)[ \t=]+([^#\r\n]+)/gim)].flatMap(
    ([, keyword = '', rest = '']) => {
      const words = (rest.match(/"[^"]*"|\S+/g) ?? []).map((word) => word.replaceAll('"', ''));
      if (keyword.toLowerCase() === 'host') return words.filter((name) => !/[*?!]/.test(name));
      const patterns = words.map((word) =>
        path.resolve(os.homedir(), '.ssh', word.replace(/^~/, os.homedir())).replaceAll(path.sep, '/'),
      );
      return fs.globSync(patterns).flatMap((included) => hostsIn(included, read));
    },
  );
}

/** One of `names`, or whatever the person types. */
function pickHost(names: string[]): Promise<string | undefined> {
  const picker = vscode.window.createQuickPick();
  const offer = (): void => {
    const typed = picker.value.trim().replace(/^ssh\s+/, '');
    picker.items = [
      ...names.map((label) => ({ label })),
      ...(typed && !names.includes(typed) ? [{ label: typed, alwaysShow: true }] : []),
    ];
  };
  picker.placeholder = 'A host from your SSH configuration, or user@host';
  picker.onDidChangeValue(offer);
  offer();
  showSteadily(picker);
  return new Promise<string | undefined>((resolve) => {
    picker.onDidAccept(() => picker.selectedItems[0] && resolve(picker.selectedItems[0].label));
    picker.onDidHide(() => resolve(undefined));
  }).finally(() => picker.dispose());
}

export const hostCommands = ({ hub }: Parts): Commands => ({
  async addHost() {
    const listed = (): string[] => strings([setting('hosts', [])].flat());
    const host = await pickHost(
      [...new Set(hostsIn(path.join(os.homedir(), '.ssh', 'config')))].filter((name) => !listed().includes(name)),
    );
    if (!host) return;
    if (listed().includes(host)) return void showInfo(`${host} is listed already.`);
    await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: inert(`Connecting to ${host}…`) },
      () => hub.call.tryHost(host),
    );
    // For a setting of the machine, this target is the remote settings wherever the window has those.
    await vscode.workspace
      .getConfiguration('muster')
      .update('hosts', [...listed(), host], vscode.ConfigurationTarget.Global);
    await vscode.commands.executeCommand('muster.sessions.focus');
  },
});
