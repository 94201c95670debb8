import { nanoid } from 'nanoid';
import type { Args, Effect, HostMessage, PageIntent, WindowIntent } from '../../protocol/intents.ts';
import { oneLine } from '../../protocol/text.ts';
import { log } from '../log.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { showPage } from './page.ts';
import { windowHandlers } from './windowHandlers.ts';
import * as vscode from '../vscode.ts';

/** One view of a conversation: passes the hub's updates to its page, and the page's intents on. */
export class Tab {
  /** Where the person is in it. */
  position: Args<'report'> = { following: true };
  epoch?: string;
  /** Effects wait until the page has its conversation. */
  private pending: Effect[] = [];
  private painted = false;
  private disposed = false;

  constructor(
    readonly key: string,
    readonly panel: vscode.WebviewPanel,
    private readonly parts: Parts,
  ) {
    const { hub, store, context } = parts;
    const listeners = [
      hub.viewUpdated.event((update) => update.epoch === this.epoch && this.post({ type: 'update', update })),
      hub.offline.event((reason) => {
        this.post({ type: 'offline', reason });
        if (reason) this.epoch = undefined;
        else if (!this.epoch && panel.visible) this.post({ type: 'resubscribe' });
      }),
      store.changed.event((changes) => changes.some(({ after }) => after?.key === key) && this.label()),
      // A hidden page is kept, for the plain drop, and must do no work.
      panel.onDidChangeViewState(() => {
        this.post({ type: 'visibility', visible: panel.visible });
        if (!panel.visible) this.unsubscribe();
        else if (!this.epoch) this.post({ type: 'resubscribe' });
      }),
    ];
    panel.onDidDispose(() => {
      this.disposed = true;
      this.unsubscribe();
      for (const listener of listeners) listener.dispose();
    });
    this.label();
    showPage(panel, context.extensionUri, 'conversation', (name, args) => this.carryOut(name, args));
  }

  do(effect: Effect): void {
    if (this.painted && this.epoch) this.post(effect);
    else this.pending.push(effect);
  }

  async subscribe(anchorId: string | undefined): Promise<void> {
    this.unsubscribe();
    if (!this.panel.visible) return;
    this.post({ type: 'offline', reason: this.parts.hub.whyOffline });
    const epoch = (this.epoch = nanoid());
    const jump = this.pending.findLast((effect) => effect.type === 'jump');
    if (jump) this.post({ type: 'aim', messageId: jump.messageId });
    await this.parts.hub.call.subscribe(epoch, this.key, jump?.messageId ?? anchorId);
    if (epoch !== this.epoch) return;
    this.painted = true;
    for (const effect of this.pending.splice(0)) this.post(effect);
  }

  private unsubscribe(): void {
    if (this.epoch) this.parts.hub.call.unsubscribe(this.epoch).catch(log.error);
    this.epoch = undefined;
    this.painted = false;
  }

  private label(): void {
    const { store } = this.parts;
    const row = store.get(this.key);
    if (!row) return;
    const title = inert(oneLine(row.title, 40));
    if (this.panel.title !== title) this.panel.title = title;
    const icon = row.activity.value === 'approval' ? 'bell-dot' : store.agent(row.agent).icon;
    if ((this.panel.iconPath as vscode.ThemeIcon | undefined)?.id !== icon)
      this.panel.iconPath = new vscode.ThemeIcon(icon);
  }

  private post(message: HostMessage): void {
    if (!this.disposed) void this.panel.webview.postMessage(message);
  }

  private async carryOut(name: string, args: unknown): Promise<unknown> {
    const { checked, pageIntents, windowIntents } = await import('../../protocol/schemas.ts');
    if (Object.hasOwn(pageIntents, name)) {
      const intent = name as PageIntent;
      return this.parts.hub.call.act(this.key, intent, checked<Args<PageIntent>>(pageIntents[intent], args));
    }
    if (!Object.hasOwn(windowIntents, name)) throw new Error(`Unknown intent ${name}`);
    const handler = windowHandlers[name as WindowIntent] as (context: Parts & { tab: Tab }, args: unknown) => unknown;
    return handler({ ...this.parts, tab: this }, checked<unknown>(windowIntents[name as WindowIntent], args));
  }
}
