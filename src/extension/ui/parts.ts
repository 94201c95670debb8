import type * as vscode from 'vscode';
import type { HubClient } from './hubClient.ts';
import type { Waits } from './needsYou/waits.ts';
import type { SessionStore } from './sessionStore.ts';
import type { Documents } from './tabs/documents.ts';
import type { Tabs } from './tabs/tabs.ts';

/** What this window's commands and views are built on. */
export interface Parts {
  context: vscode.ExtensionContext;
  hub: HubClient;
  store: SessionStore;
  waits: Waits;
  tabs: Tabs;
  documents: Documents;
}
