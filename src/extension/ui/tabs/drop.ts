// A plain drag from the tree never reaches a webview: VS Code opens the dragged URI as a tab instead. So the drag
// carries the URI of a stub editor, and that stub's opening is the drop.
import { nanoid } from 'nanoid';
import { showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import type { Tab } from './tab.ts';
import { uriOfTab } from './uris.ts';
import * as vscode from '../vscode.ts';

const SCHEME = 'muster-drop';
const STUB_VIEW = 'muster.drop';

/** Puts a card for each session into a conversation, where the person is looking, and reveals the last. */
export async function linkSessions({ hub }: Parts, tab: Tab, keys: string[], afterId?: string): Promise<void> {
  const others = keys.filter((key) => key !== tab.key);
  const anchor = afterId ?? (tab.position.following ? undefined : tab.position.middleId);
  let last: string | undefined;
  // A session dropped on itself goes to the hub too, for its refusal.
  for (const key of others.length ? others : keys)
    last = (await hub.call.act(tab.key, 'link', { targetKey: key, afterId: anchor })).id;
  if (last) tab.do({ type: 'revealCard', id: last });
}

export class Drops {
  private drag?: { token: string; keys: string[] };

  constructor(private readonly parts: Parts) {}

  register(): vscode.Disposable {
    const stub: vscode.CustomReadonlyEditorProvider = {
      openCustomDocument: (uri) => ({ uri, dispose() {} }),
      resolveCustomEditor() {},
    };
    void this.closeStubs();
    return vscode.Disposable.from(
      vscode.window.registerCustomEditorProvider(STUB_VIEW, stub),
      vscode.window.tabGroups.onDidChangeTabs(({ opened }) => opened.forEach((tab) => this.opened(tab))),
    );
  }

  /** For any tree whose rows are sessions. */
  readonly controller = <Node extends object>(): vscode.TreeDragAndDropController<Node> => ({
    dragMimeTypes: ['text/uri-list'],
    dropMimeTypes: [],
    handleDrag: (nodes, transfer) => {
      this.drag = {
        token: nanoid(),
        keys: nodes.flatMap((node) => ('sessionKey' in node && node.sessionKey ? [String(node.sessionKey)] : [])),
      };
      if (this.drag.keys.length)
        transfer.set('text/uri-list', new vscode.DataTransferItem(`${SCHEME}:/${this.drag.token}/Link`));
    },
  });

  private opened(stub: vscode.Tab): void {
    const uri = uriOfTab(stub);
    if (uri?.scheme !== SCHEME) return;
    // Before any await: the conversation under the stub reports itself visible only at this moment.
    const column = stub.group.viewColumn;
    const target =
      stub.group.tabs.length > 1 ? this.parts.tabs.visible.find(({ panel }) => panel.viewColumn === column) : undefined;
    // A token works once, because Reopen Closed Editor brings old stubs back.
    const keys = this.drag?.token === uri.path.split('/')[1] ? this.drag?.keys : undefined;
    if (keys) this.drag = undefined;
    this.finish(keys ?? [], target, column).catch(showError);
  }

  private async finish(keys: string[], target: Tab | undefined, column: vscode.ViewColumn): Promise<void> {
    if (!target) for (const key of keys) await this.parts.tabs.show(key, { column });
    await this.closeStubs();
    if (!target || !keys.length) return;
    target.panel.reveal();
    await linkSessions(this.parts, target, keys);
  }

  private async closeStubs(): Promise<void> {
    const stubs = vscode.window.tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .filter((tab) => uriOfTab(tab)?.scheme === SCHEME);
    if (stubs.length) await vscode.window.tabGroups.close(stubs).then(undefined, () => {});
  }
}
