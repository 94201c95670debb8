import { capitalized } from '../protocol/text.ts';
import { type CarryOut, type PageName, showPage } from './tabs/page.ts';
import * as vscode from './vscode.ts';

/** A page of which a window has one tab at most. The page asks for its data, and is told only that there is newer. */
export class PagePanel {
  readonly shownOrHidden = new vscode.EventEmitter<void>();
  private panel?: vscode.WebviewPanel;
  private toldAt = 0;
  private timer?: NodeJS.Timeout;
  private readonly viewType: string;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly page: { name: PageName; viewType: string; icon: string; redrawMs: number; carryOut: CarryOut },
  ) {
    this.viewType = page.viewType;
  }

  get visible(): boolean {
    return !!this.panel?.visible;
  }

  /** To a page that is not there yet, this posts nothing. */
  post(message: object): void {
    void this.panel?.webview.postMessage(message);
  }

  register(): vscode.Disposable {
    return vscode.window.registerWebviewPanelSerializer(this.viewType, {
      deserializeWebviewPanel: async (panel) => (this.panel ? panel.dispose() : this.adopt(panel)),
    });
  }

  replaceOrphan({ input, group }: vscode.Tab): Promise<void> | undefined {
    if (!this.isThis({ input }) || (this.panel?.visible && this.panel.viewColumn === group.viewColumn))
      return undefined;
    return Promise.resolve(this.show(group.viewColumn, !group.isActive));
  }

  show(viewColumn?: vscode.ViewColumn, preserveFocus = false): void {
    if (this.panel) return this.panel.reveal(viewColumn, preserveFocus);
    // After a reload, VS Code hands over a tab only once it is in view.
    const restored = vscode.window.tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .find((tab) => !tab.isActive && this.isThis(tab));
    if (restored) void vscode.window.tabGroups.close(restored, true);
    const where = { viewColumn: viewColumn ?? restored?.group.viewColumn ?? vscode.ViewColumn.Active, preserveFocus };
    this.adopt(
      vscode.window.createWebviewPanel(this.viewType, capitalized(this.page.name), where, {
        retainContextWhenHidden: true,
      }),
    );
  }

  /** The page hears at once, unless it was told a moment ago. */
  readonly changed = (): void => {
    if (!this.visible || this.timer) return;
    this.timer = setTimeout(
      () => {
        [this.timer, this.toldAt] = [undefined, performance.now()];
        if (this.visible) this.post({ type: 'changed' });
      },
      Math.max(0, this.toldAt + this.page.redrawMs - performance.now()),
    );
  };

  private isThis({ input }: Pick<vscode.Tab, 'input'>): boolean {
    return input instanceof vscode.TabInputWebview && input.viewType.endsWith(this.viewType);
  }

  private adopt(panel: vscode.WebviewPanel): void {
    this.panel = panel;
    panel.iconPath = new vscode.ThemeIcon(this.page.icon);
    panel.onDidDispose(() => {
      this.panel = undefined;
      this.shownOrHidden.fire();
    });
    let wasVisible = panel.visible;
    panel.onDidChangeViewState(() => {
      if (wasVisible === panel.visible) return;
      wasVisible = panel.visible;
      this.post({ type: 'visibility', visible: wasVisible });
      this.shownOrHidden.fire();
    });
    this.shownOrHidden.fire();
    showPage(panel, this.extensionUri, this.page.name, this.page.carryOut);
  }
}
