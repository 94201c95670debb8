import { capitalized } from '../protocol/text.ts';
import { type CarryOut, type PageName, showPage } from './tabs/page.ts';
import * as vscode from './vscode.ts';

/** A page of which a window has one tab at most. The page asks for its data, and is told only that there is newer. */
export class PagePanel {
  private panel?: vscode.WebviewPanel;
  private timer?: NodeJS.Timeout;
  private readonly viewType: string;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly page: { name: PageName; icon: string; redrawMs: number; carryOut: CarryOut },
  ) {
    this.viewType = `muster.${page.name}`;
  }

  register(): vscode.Disposable {
    return vscode.window.registerWebviewPanelSerializer(this.viewType, {
      deserializeWebviewPanel: async (panel) => (this.panel ? panel.dispose() : this.adopt(panel)),
    });
  }

  replaceOrphan({ input, group }: vscode.Tab): Promise<void> | undefined {
    const isThis = input instanceof vscode.TabInputWebview && input.viewType.endsWith(this.viewType);
    if (!isThis || (this.panel?.visible && this.panel.viewColumn === group.viewColumn)) return undefined;
    return Promise.resolve(this.show(group.viewColumn, !group.isActive));
  }

  show(viewColumn?: vscode.ViewColumn, preserveFocus = false): void {
    if (this.panel) return this.panel.reveal(viewColumn, preserveFocus);
    const where = { viewColumn: viewColumn ?? vscode.ViewColumn.Active, preserveFocus };
    this.adopt(
      vscode.window.createWebviewPanel(this.viewType, capitalized(this.page.name), where, {
        retainContextWhenHidden: true,
      }),
    );
  }

  readonly changed = (): void => {
    if (!this.panel?.visible || this.timer) return;
    this.timer = setTimeout(() => {
      this.timer = undefined;
      void this.panel?.webview.postMessage({ type: 'changed' });
    }, this.page.redrawMs);
  };

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.iconPath = new vscode.ThemeIcon(this.page.icon);
    panel.onDidDispose(() => (this.panel = undefined));
    panel.onDidChangeViewState(this.changed);
    showPage(panel, this.extensionUri, this.page.name, this.page.carryOut);
  }
}
