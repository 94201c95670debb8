import { EventEmitter } from 'node:events';
import type { MessageConnection } from 'vscode-jsonrpc';
import type { CallOptions, Presence, WindowContext, WindowMethods } from '../../protocol/hub.ts';
import { notifier, type Remote, remote } from '../../protocol/rpc.ts';
import { realPath } from '../../system/paths.ts';
import type { Agents, AgentSet } from '../agents/index.ts';
import { logError } from '../base/log.ts';
import { within } from '../base/timing.ts';
import type { Places } from '../sessions/places.ts';
import type { Caller } from '../sessions/trust.ts';
import { watchFor } from '../sessions/watching.ts';

const PING_MS = 10_000;
const SILENT_MS = 30_000;
const ANSWER_MS = 3000;

/** One connected window of the editor. */
export class EditorWindow {
  /** The window's settings and agents. Absent until the window has attached. */
  setup?: Pick<Caller, 'context' | 'agents'>;
  presence: Presence = { focused: false, visible: [], remote: false };
  focusedAt = 0;
  answeredAt = Date.now();
  readonly ask: Remote<WindowMethods>;
  readonly tell: ReturnType<typeof notifier<WindowMethods>>;
  private pinging?: { since: number; answer: Promise<boolean> };

  constructor(connection: MessageConnection) {
    this.ask = remote<WindowMethods>(connection);
    this.tell = notifier<WindowMethods>(connection);
  }

  /** An extension host can outlive its page by hours, so a connection alone does not show that a window is there. */
  get present(): boolean {
    return !this.pinging || performance.now() - this.pinging.since < SILENT_MS;
  }

  /** Whether the workbench answers now. */
  answers(): Promise<boolean> {
    this.pinging ??= {
      since: performance.now(),
      answer: this.ask.ping().then(
        () => {
          [this.pinging, this.answeredAt] = [undefined, Date.now()];
          return true;
        },
        () => false,
      ),
    };
    return within(ANSWER_MS, this.pinging.answer, 'No answer').catch(() => false);
  }

  caller({ unattended }: CallOptions = {}): Caller {
    if (!this.setup) throw new Error("This window has not connected to Muster's background process yet.");
    return { ...this.setup, dialogs: unattended ? undefined : this.ask };
  }
}

interface Events {
  /**
   * A window has the list, and every folder of its agents has been read. It has just opened, or is back after a
   * silence.
   */
  ready: [window: EditorWindow];
  /**
   * Whatever is read from outside should be read again: a window's settings or folders have changed, or the person
   * asks.
   */
  recheck: [];
  closed: [];
  /** No window has been there since this time. */
  left: [at: number];
}

/** The connected windows, and how long there has been none. */
export class Windows extends EventEmitter<Events> {
  /** The context of the last window that was open. Work that goes on with no window uses its settings. */
  lastContext?: WindowContext;
  private readonly connected = new Set<EditorWindow>();
  private readonly silent = new WeakSet<EditorWindow>();
  private aloneSince?: number = performance.now();

  constructor(
    private readonly agents: Agents,
    private readonly places: Places,
  ) {
    super();
    setInterval(() => this.ping(), PING_MS).unref();
  }

  all(): EditorWindow[] {
    return [...this.connected];
  }

  get contexts(): WindowContext[] {
    return this.all().flatMap(({ setup }) => setup?.context ?? []);
  }

  get aloneMs(): number {
    return this.aloneSince === undefined ? 0 : performance.now() - this.aloneSince;
  }

  /** The focused windows that have a session in view. */
  showing(key: string): EditorWindow[] {
    return this.all().filter(({ present, presence }) => present && presence.focused && presence.visible.includes(key));
  }

  /** The windows that answer now. One whose connection was lost may not count as gone yet. */
  async answering(): Promise<EditorWindow[]> {
    const attached = this.all().filter(({ setup, present }) => setup && present);
    const answers = await Promise.all(attached.map((window) => window.answers()));
    return attached.filter((_, index) => answers[index]);
  }

  /** The real paths of the files that have unsaved edits in any window. */
  async unsavedFiles(): Promise<string[]> {
    const asked = this.all()
      .filter(({ setup, present }) => setup && present)
      .map(({ ask }) => within(ANSWER_MS, ask.unsavedFiles(), 'A window does not answer, and may have unsaved edits.'));
    return Promise.all((await Promise.all(asked)).flat().map(realPath));
  }

  add(window: EditorWindow): void {
    this.connected.add(window);
    this.aloneSince = undefined;
  }

  remove(window: EditorWindow): void {
    if (!this.connected.delete(window)) return;
    this.emit('closed');
    this.noteIfAlone(window.present ? Date.now() : window.answeredAt);
  }

  /** Takes in one window's settings, which change nothing for any other. */
  async configure(window: EditorWindow, context: WindowContext): Promise<AgentSet> {
    const setup = { context, agents: await this.agents.configure(context) };
    [window.setup, this.lastContext] = [setup, context];
    await watchFor(this.places, setup, this.contexts, (agent) => this.agents.introduce(agent));
    this.places.swept().then(() => this.emit('recheck'), logError);
    return setup.agents;
  }

  private ping(): void {
    for (const window of this.connected) {
      if (window.present && this.silent.delete(window)) {
        this.aloneSince = undefined;
        this.emit('ready', window);
      }
      void window.answers();
    }
    this.noteIfAlone(Math.max(...this.all().map(({ answeredAt }) => answeredAt)));
  }

  private noteIfAlone(since: number): void {
    const present = this.all().filter((window) => window.present);
    for (const window of this.connected) if (!window.present) this.silent.add(window);
    this.lastContext = present.findLast(({ setup }) => setup)?.setup?.context ?? this.lastContext;
    if (present.length || this.aloneSince !== undefined) return;
    this.aloneSince = performance.now();
    this.emit('left', since);
  }
}
