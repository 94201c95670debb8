import { draw, isOnMap, type MapData } from '../protocol/map.ts';
import { mapSessionOf } from './mapSession.ts';
import type { Parts } from './parts.ts';
import { showPage } from './tabs/page.ts';
import * as vscode from './vscode.ts';

const VIEW = 'muster.map';
const REDRAW_MS = 400;

/** The map's tab. Its page asks for each drawing, and is told only that there is a newer one. */
export class MapPanel {
  private panel?: vscode.WebviewPanel;
  private timer?: NodeJS.Timeout;

  constructor(private readonly parts: Parts) {
    parts.store.changed.event(() => this.changed());
    parts.store.coverageChanged.event(() => this.changed());
  }

  register(): vscode.Disposable {
    return vscode.window.registerWebviewPanelSerializer(VIEW, {
      deserializeWebviewPanel: async (panel) => (this.panel ? panel.dispose() : this.adopt(panel)),
    });
  }

  replaceOrphan({ input, group }: vscode.Tab): Promise<void> | undefined {
    const isMap = input instanceof vscode.TabInputWebview && input.viewType.endsWith(VIEW);
    if (!isMap || (this.panel?.visible && this.panel.viewColumn === group.viewColumn)) return undefined;
    return Promise.resolve(this.show(group.viewColumn, !group.isActive));
  }

  show(viewColumn?: vscode.ViewColumn, preserveFocus = false): void {
    if (this.panel) this.panel.reveal(viewColumn, preserveFocus);
    else
      this.adopt(
        vscode.window.createWebviewPanel(
          VIEW,
          'Map',
          { viewColumn: viewColumn ?? vscode.ViewColumn.Active, preserveFocus },
          { retainContextWhenHidden: true },
        ),
      );
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.iconPath = new vscode.ThemeIcon('map');
    panel.onDidDispose(() => (this.panel = undefined));
    panel.onDidChangeViewState(() => this.changed());
    showPage(panel, this.parts.context.extensionUri, 'map', (name, args) => this.carryOut(name, args));
  }

  private changed(): void {
    if (!this.panel?.visible) return;
    if (this.timer) return;
    this.timer = setTimeout(() => {
      this.timer = undefined;
      void this.panel?.webview.postMessage({ type: 'changed' });
    }, REDRAW_MS);
  }

  private async carryOut(name: string, args: unknown): Promise<MapData | undefined> {
    const { store, hub } = this.parts;
    const { checked, mapIntents } = await import('../protocol/intents.ts');
    if (name === 'act') {
      const { key, action } = checked(mapIntents.act, args);
      if (!store.get(key)) throw new Error('Muster no longer has this session.');
      return void (await vscode.commands.executeCommand(`muster.${action}`, { sessionKey: key }));
    }
    if (name === 'showNeedsYou') return void (await vscode.commands.executeCommand('muster.needsYou.focus'));
    if (name !== 'draw') throw new Error(`Unknown intent ${name}`);
    const { filter, at } = checked(mapIntents.draw, args);
    const spans = await hub.call.watched();
    const shared = { spans, agents: store.agents, coverage: [...store.coverage.values()] };
    if (at !== undefined)
      return { ...shared, at, past: true, projectTasks: [], drawing: await hub.call.past(at, filter) };
    const now = Date.now();
    const sessions = store
      .all()
      .filter(isOnMap)
      .map((row) => mapSessionOf(store.current(row), now));
    const scripted = store.all().filter((row) => row.scripted && !row.parent && !isOnMap(row)).length;
    return {
      ...shared,
      at: now,
      past: false,
      scripted,
      projectTasks: store.projectTasks,
      drawing: draw(sessions, filter, now),
    };
  }
}
