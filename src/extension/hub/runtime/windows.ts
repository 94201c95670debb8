import type { MessageConnection } from 'vscode-jsonrpc';
import type { ListChange, Manner, Presence, WindowContext, WindowMethods } from '../../protocol/hub.ts';
import { notifier, type Remote, remote } from '../../protocol/rpc.ts';
import type { Caller } from '../sessions/trust.ts';
import type { View } from '../views/view.ts';

const SILENT_MS = 30_000;

/** One connected window. */
export class Peer {
  context?: WindowContext;
  presence: Presence = { focused: false, visible: [], remote: false };
  focusedAt = 0;
  readonly views = new Map<string, View>();
  readonly ask: Remote<WindowMethods>;
  readonly tell: ReturnType<typeof notifier<WindowMethods>>;
  private pingedAt?: number;

  constructor(connection: MessageConnection) {
    this.ask = remote<WindowMethods>(connection);
    this.tell = notifier<WindowMethods>(connection);
  }

  /** An extension host can outlive its page by hours, so a connection alone does not show that a window is there. */
  get present(): boolean {
    return this.pingedAt === undefined || performance.now() - this.pingedAt < SILENT_MS;
  }

  ping(): void {
    if (this.pingedAt !== undefined) return;
    this.pingedAt = performance.now();
    this.ask.ping().then(
      () => (this.pingedAt = undefined),
      () => {},
    );
  }

  readonly onList = (change: ListChange): void => this.tell.listChanged(change);

  caller({ unattended }: Manner = {}): Caller {
    if (!this.context) throw new Error('This window has not attached to the hub.');
    return {
      context: this.context,
      confirmTrust: unattended ? undefined : (folder) => this.ask.confirmTrust(folder).catch(() => false),
    };
  }
}
