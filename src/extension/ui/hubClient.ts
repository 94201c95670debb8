import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import { BUILD } from '../protocol/build.ts';
import type { Build, Hub, ListChange, WindowMethods } from '../protocol/hub.ts';
import type { Args, SessionIntent } from '../protocol/intents.ts';
import type { Local } from '../protocol/rpc.ts';
import { messageOf } from '../protocol/text.ts';
import type { Update } from '../protocol/view.ts';
import type { HubLink } from './hubConnection.ts';
import { log } from './log.ts';
import { showError, showInfo, showWarning } from './notify.ts';
import { launchEnvironment, windowContext } from './windowContext.ts';
import { workbenchAnswers } from './workbench.ts';
import * as vscode from './vscode.ts';

/** After an update, a window that still runs the old code leaves starting the hub to one that runs the new. */
const SUCCESSOR_MS = 3000;

const isNewer = (a: Build, b: Build): boolean =>
  (a.version.localeCompare(b.version, 'en', { numeric: true }) || a.builtAt - b.builtAt) > 0;

async function confirmTrust(folder: string): Promise<boolean> {
  const detail = `${folder}\n\nAn agent runs a folder's hooks and reads its settings without asking. This covers the folder's git worktrees, in all windows.`;
  return (
    (await vscode.window.showWarningMessage(
      'Trust this folder, and start agents in it?',
      { modal: true, detail },
      'Trust Folder',
    )) !== undefined
  );
}

/** This window's connection to the hub. Calls wait while it reconnects. */
export class HubClient implements vscode.Disposable {
  readonly listChanged = new vscode.EventEmitter<ListChange>();
  readonly viewUpdated = new vscode.EventEmitter<Update>();
  readonly recordsChanged = new vscode.EventEmitter<void>();
  /** Fires as a connection begins, before the list arrives. */
  readonly connecting = new vscode.EventEmitter<void>();
  /** Null once connected, and otherwise why not. */
  readonly offline = new vscode.EventEmitter<string | null>();
  /** What `offline` last said. */
  whyOffline: string | null = null;
  private ready = Promise.withResolvers<Hub>();
  private link?: HubLink;
  private wake?: () => void;
  private patienceMs = 0;
  private disposed = false;
  /** While an older hub keeps this window from working: offers again to end it. */
  offerRestartAgain?: () => void;

  readonly call = new Proxy(
    {},
    {
      get:
        (_, name: keyof Hub) =>
        async (...args: unknown[]) => {
          this.retry();
          const hub = await this.ready.promise;
          return (hub[name] as (...all: unknown[]) => Promise<unknown>)(...args).catch((error: unknown) => {
            const lost = /connection (got|is) (disposed|closed)/i.test(messageOf(error));
            throw new Error(lost ? "Muster's background process ended before it answered." : messageOf(error));
          });
        },
    },
  ) as Hub;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.offline.event((reason) => (this.whyOffline = reason));
  }

  /** `handlers` answers the hub's requests that other parts of the window own. */
  start(handlers: Partial<Local<WindowMethods>> = {}): void {
    const methods: Partial<Local<WindowMethods>> = {
      ...handlers,
      ping: workbenchAnswers,
      confirmTrust,
      listChanged: (change) => this.listChanged.fire(change),
      viewUpdated: (update) => this.viewUpdated.fire(update),
      recordsChanged: () => this.recordsChanged.fire(),
      retiring: () => void (this.patienceMs = this.link && isNewer(BUILD, this.link.build) ? 0 : SUCCESSOR_MS),
    };
    const changed = (): void =>
      void this.call
        .setContext(windowContext())
        .then((problems) => problems.forEach((problem) => void showWarning(problem)), log.error);
    this.context.subscriptions.push(
      vscode.extensions.onDidChange(changed),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('muster') && changed()),
      vscode.workspace.onDidChangeWorkspaceFolders(changed),
      vscode.workspace.onDidGrantWorkspaceTrust(changed),
    );
    void this.stayConnected(methods);
  }

  /** Does the same with each of several sessions. */
  async actOnAll<N extends SessionIntent>(rows: { key: string }[], name: N, args: Args<N>): Promise<void> {
    await Promise.all(rows.map(({ key }) => this.call.act(key, name, args)));
  }

  dispose(): void {
    this.disposed = true;
    this.link?.close();
  }

  /** After a failure, the next call tries again. */
  private retry(): void {
    this.wake?.();
    this.wake = undefined;
  }

  private async stayConnected(methods: object): Promise<void> {
    while (!this.disposed) {
      const began = Date.now();
      const attempt = this.ready;
      try {
        await this.connect(methods);
        this.offline.fire("Reconnecting to Muster's background process…");
        // A hub that dies as it starts must not be started in a tight loop.
        if (Date.now() - began < 2000) await sleep(500);
        await workbenchAnswers();
      } catch (error) {
        this.link?.close();
        const reason = `Muster cannot start. ${messageOf(error)}`;
        attempt.promise.catch(() => {});
        attempt.reject(new Error(reason));
        this.ready = Promise.withResolvers();
        this.offline.fire(reason);
        const woken = new Promise<void>((resolve) => (this.wake = resolve));
        void showError(reason, 'Try Again').then((choice) => choice && this.retry());
        await woken;
      }
    }
  }

  /** Resolves when the connection has ended. */
  private async connect(methods: object): Promise<void> {
    const location = {
      folder: this.context.globalStorageUri.fsPath,
      runtime: process.execPath,
      script: this.context.asAbsolutePath('dist/hub.cjs'),
      env: launchEnvironment(),
    };
    // Activation need not wait for this to load.
    const { connectToHub } = await breathe().then(() => import('./hubConnection.ts'));
    const link = (this.link = await connectToHub(location, methods, this.patienceMs));
    const { hub, build } = link;
    this.patienceMs = 0;
    log.info(`Connected to hub ${build.version}, process ${link.pid}`);
    const compatible = build.protocol === BUILD.protocol;
    if (isNewer(BUILD, build)) await this.offerRestart(link, compatible);
    else if (!compatible) throw new Error('Muster was updated. Reload this window to use it.');
    if (compatible) {
      this.connecting.fire();
      // If the hub goes in mid-call, the next one is tried.
      const notices = await hub.attach(windowContext()).catch(() => link.close());
      if (notices) {
        this.ready.resolve(hub);
        this.offline.fire(null);
        for (const notice of notices) void showWarning(notice);
        await link.closed;
        this.ready = Promise.withResolvers();
      }
    }
    await link.closed;
  }

  /** An older hub goes once that cuts nothing short, or when the person says so. */
  private async offerRestart({ hub, closed }: HubLink, compatible: boolean): Promise<void> {
    await hub.retire(false).catch(() => {});
    if (await Promise.race([closed.then(() => true), sleep(1000, false)])) return;
    const text = compatible
      ? 'Muster was updated, and finishes updating once the running turns and scheduled work have ended.'
      : 'Muster was updated, and is available again once the running turns and scheduled work have ended. A turn that waits for your answer must be interrupted, and can then be continued.';
    const offer = (): void =>
      void showInfo(text, 'Interrupt and Restart').then((choice) => choice && hub.retire(true).catch(() => {}));
    offer();
    if (compatible) return;
    this.offline.fire(`${text} Any Muster command offers that.`);
    this.offerRestartAgain = offer;
    void closed.then(() => (this.offerRestartAgain = undefined));
  }
}
