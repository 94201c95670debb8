import type { WindowContext } from '../protocol/hub.ts';
import { type Json, obj, str } from '../protocol/json.ts';
import * as vscode from './vscode.ts';

/** What the editor adds for its own use. */
const EDITOR_VARIABLES = /^(VSCODE_|ELECTRON_|CODE_SERVER_|NODE_EXEC_PATH$|NODE_CHANNEL_|CLAUDE_CODE_SSE_PORT$)/;
/** What marks a process as the child of an agent that launched the editor. */
export const CHILD_VARIABLES = [
  'CLAUDECODE',
  'CLAUDE_CODE_ENTRYPOINT',
  'CLAUDE_CODE_SESSION_ID',
  'CLAUDE_CODE_CHILD_SESSION',
];

export const launchEnvironment = (): Record<string, string> =>
  Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value === undefined || EDITOR_VARIABLES.test(name) || CHILD_VARIABLES.includes(name) ? [] : [[name, value]],
    ),
  );

export const workspaceFolders = (): string[] =>
  (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file').map(({ uri }) => uri.fsPath);

export const setting = <T>(name: string, fallback: T): T =>
  vscode.workspace.getConfiguration('muster').get(name, fallback);

/** Every `muster.<name>.path` setting, by name. */
const agentPaths = (): Record<string, string> =>
  Object.fromEntries(
    Object.entries(vscode.workspace.getConfiguration().get<Json>('muster', {})).flatMap(([name, group]) => {
      const path = str(obj(group).path);
      return path ? [[name, path]] : [];
    }),
  );

export function windowContext(): WindowContext {
  const grace = setting<number | null>('gracePeriodSeconds', null);
  return {
    env: launchEnvironment(),
    trusted: vscode.workspace.isTrusted,
    folders: workspaceFolders(),
    settings: {
      paths: agentPaths(),
      extensions: Object.fromEntries(
        vscode.extensions.all
          .filter(({ id }) => !id.startsWith('vscode.'))
          .map(({ id, extensionPath }) => [id.toLowerCase(), extensionPath]),
      ),
      acpAgents: setting('acp.agents', {}),
      hosts: [setting('hosts', [])].flat(),
      beads: { path: setting('beads.path', ''), label: setting('beads.label', '').trim() || 'human' },
      graceSeconds: grace === null ? undefined : Math.max(1, grace),
      idleMinutes: setting('idleMinutes', 10),
      prices: setting('prices', {}),
      budgets: { session: setting('budget.session', null), day: setting('budget.day', null) },
      notifications: setting('notifications', true),
    },
  };
}
