import { nanoid } from 'nanoid';
import type { Effect } from '../../protocol/intents.ts';
import type { Parts } from '../parts.ts';
import { Tab } from './tab.ts';
import { CONVERSATION_VIEW, keyOfUri, sessionUri, uriOfTab } from './uris.ts';
import * as vscode from '../vscode.ts';

const QUIET_MS = 5000;

export interface OpenOptions {
  /** A further view beside the active one, even if the session is open already. */
  beside?: boolean;
  column?: vscode.ViewColumn;
  effect?: Effect;
}

/** The conversation tabs of this window. */
export class Tabs implements vscode.CustomReadonlyEditorProvider {
  readonly changed = new vscode.EventEmitter<void>();
  /** The person has clicked or typed in a conversation. */
  readonly used = new vscode.EventEmitter<void>();
  /** The session whose tab was active last, which pickers offer first. */
  latestKey?: string;
  private readonly open = new Set<Tab>();
  /** Effects for tabs that VS Code is still opening. */
  private readonly expected = new Map<string, Effect[]>();

  constructor(private readonly parts: () => Parts) {
    this.changed.event(() => (this.latestKey = this.active?.key ?? this.latestKey));
  }

  register(): vscode.Disposable {
    const options = { webviewOptions: { retainContextWhenHidden: true }, supportsMultipleEditorsPerDocument: true };
    this.parts().store.changed.event((changes) => {
      const orphans = changes.flatMap(({ before, after }) =>
        before && !after && !before.blank ? this.editorTabs(before.key) : [],
      );
      if (orphans.length) void vscode.window.tabGroups.close(orphans);
    });
    // Pages' messages are checked with these, which load best when the window has started and no page is opening.
    setTimeout(() => void import('../../protocol/schemas.ts'), QUIET_MS);
    return vscode.window.registerCustomEditorProvider(CONVERSATION_VIEW, this, options);
  }

  /** Another query makes it another editor, which opens next to the old one. */
  replaceOrphan(tab: vscode.Tab): Thenable<unknown> | undefined {
    const [uri, { viewColumn, isActive }] = [uriOfTab(tab), tab.group];
    const key = uri && keyOfUri(uri);
    if (!uri || !key || [...this.open].some((each) => each.key === key && each.panel.viewColumn === viewColumn))
      return undefined;
    const options = { viewColumn, preview: false, preserveFocus: !isActive };
    return vscode.commands.executeCommand(
      'vscode.openWith',
      uri.with({ query: `key=${key}&${nanoid(6)}` }),
      CONVERSATION_VIEW,
      options,
    );
  }

  openCustomDocument(uri: vscode.Uri): vscode.CustomDocument {
    return { uri, dispose() {} };
  }

  resolveCustomEditor({ uri }: vscode.CustomDocument, panel: vscode.WebviewPanel): void {
    const tab = new Tab(keyOfUri(uri) ?? '', panel, this.parts());
    this.open.add(tab);
    for (const effect of this.expected.get(tab.key)?.splice(0) ?? []) tab.do(effect);
    this.expected.delete(tab.key);
    panel.onDidChangeViewState(() => this.changed.fire());
    panel.onDidDispose(() => {
      this.open.delete(tab);
      this.changed.fire();
    });
    this.changed.fire();
  }

  get active(): Tab | undefined {
    return this.visible.find(({ panel }) => panel.active);
  }

  get visible(): Tab[] {
    return [...this.open].filter(({ panel }) => panel.visible);
  }

  isLoaded(key: string): boolean {
    return [...this.open].some((tab) => tab.key === key);
  }

  /** The editor tabs of a session, including restored ones that have not loaded yet. */
  editorTabs(key: string): vscode.Tab[] {
    return vscode.window.tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .filter((tab) => {
        const uri = uriOfTab(tab);
        return uri && keyOfUri(uri) === key;
      });
  }

  /** Brings a session's tab forward, or opens one. Starts no process. */
  async show(key: string, { beside, column, effect }: OpenOptions = {}): Promise<void> {
    const all = this.editorTabs(key);
    const existing =
      all.find((tab) => tab.isActive && tab.group.isActive) ?? all.find(({ isActive }) => isActive) ?? all[0];
    const uri =
      (existing && uriOfTab(existing)) ??
      sessionUri(this.parts().store.get(key) ?? { key, title: 'Session', workdir: '', createdAt: Date.now() });
    const viewColumn =
      column ?? (beside ? vscode.ViewColumn.Beside : (existing?.group.viewColumn ?? vscode.ViewColumn.Active));
    const loaded = beside
      ? undefined
      : [...this.open].find((tab) => tab.key === key && tab.panel.viewColumn === viewColumn);
    if (effect && loaded) loaded.do(effect);
    else if (effect) this.expected.set(key, [...(this.expected.get(key) ?? []), effect]);
    await vscode.commands.executeCommand('vscode.openWith', uri, CONVERSATION_VIEW, { viewColumn, preview: false });
    // The tab may have been loaded already, in the group that "beside" turned out to mean.
    const shown = this.visible.findLast((tab) => tab.key === key && (!beside || tab.panel.active));
    for (const waiting of shown ? (this.expected.get(key)?.splice(0) ?? []) : []) shown?.do(waiting);
  }
}
