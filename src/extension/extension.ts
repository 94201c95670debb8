import type * as vscode from 'vscode';
import { createApi, type MusterApi } from './api.ts';
import { listCommands } from './ui/commands/list.ts';
import { newSessionCommands } from './ui/commands/newSession.ts';
import { register } from './ui/commands/register.ts';
import { sessionCommands } from './ui/commands/sessions.ts';
import { HubClient } from './ui/hubClient.ts';
import { logChannel } from './ui/notify.ts';
import type { Parts } from './ui/parts.ts';
import { RecordCopy } from './ui/recordCopy.ts';
import { SessionStore } from './ui/sessionStore.ts';
import { Documents } from './ui/tabs/documents.ts';
import { Drops } from './ui/tabs/drop.ts';
import { Tabs } from './ui/tabs/tabs.ts';
import { registerDecorations } from './ui/tree/decorations.ts';
import { SessionTree } from './ui/tree/sessionTree.ts';

export function activate(context: vscode.ExtensionContext): MusterApi {
  const hub = new HubClient(context);
  const store = new SessionStore(hub);
  const parts: Parts = { context, hub, store, tabs: new Tabs(() => parts), documents: new Documents() };
  const drops = new Drops(parts);
  const tree = new SessionTree(parts, drops);
  const copy = new RecordCopy(hub, context.globalState);
  context.subscriptions.push(logChannel(), hub, tree, copy, parts.tabs.register(), parts.documents.register(), drops.register(), registerDecorations(store));
  register(parts, { ...newSessionCommands(parts), ...sessionCommands(parts), ...listCommands(parts, tree) });
  hub.start();
  return createApi(parts, copy);
}
