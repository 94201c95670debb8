// A window without an editor: the real hub bundle, through the same connection as the extension's.
import path from 'node:path';
import type { Absence, ListChange, WindowContext } from '../../src/extension/protocol/hub.ts';
import type { Args, Result, SessionIntent } from '../../src/extension/protocol/intents.ts';
import type { PendingRequest } from '../../src/extension/protocol/requests.ts';
import { type AgentInfo, type Coverage, refusalOf, type SessionRow } from '../../src/extension/protocol/session.ts';
import type { ProjectTasks } from '../../src/extension/protocol/tasks.ts';
import { type Channel, receive, type Update, type ViewFields } from '../../src/extension/protocol/view.ts';
import type { Message } from '../../src/extension/protocol/message.ts';
import type { Account } from '../../src/extension/protocol/usage.ts';
import type { WorktreeRow } from '../../src/extension/protocol/worktrees.ts';
import { connectToHub, type HubLink } from '../../src/extension/ui/hubConnection.ts';
import type { Sandbox } from './sandbox.ts';
import { isAlive, until } from './until.ts';

export type ClientOptions = Partial<Omit<WindowContext, 'settings'>> & {
  settings?: Partial<WindowContext['settings']>;
  storage?: string;
  runtime?: string;
  /** The hub's bundle. */
  script?: string;
  /** The hub's requests that this window answers its own way. */
  methods?: object;
  onRows?: () => unknown;
};

let epochs = 0;

/** One session as a page would hold it. */
export class Page {
  channel?: Channel;
  readonly epoch = `page-${++epochs}`;
  readonly updates: Update[] = [];

  constructor(
    readonly client: Client,
    readonly key: string,
  ) {}

  get fields(): ViewFields {
    return this.channel!.state.fields;
  }

  get messages(): Message[] {
    return this.channel!.state.messages;
  }

  get session(): SessionRow {
    return this.fields.session;
  }

  /** Why it takes no prompt, if it takes none. */
  get readOnly(): string | null {
    return refusalOf(this.session, 'prompt')?.reason ?? null;
  }

  /** "kind: text" for each message. */
  get lines(): string[] {
    return this.messages.map(
      (message) => `${message.kind}: ${message.text}${message.kind === 'tool' ? ` (${message.status})` : ''}`,
    );
  }

  act<N extends SessionIntent>(name: N, args = {} as Args<N>): Promise<Result<N>> {
    return this.client.hub.act(this.key, name, args);
  }

  send(text: string): Promise<string | void> {
    return this.act('send', { text, images: [] });
  }

  until<T>(probe: () => T, timeoutMs?: number): Promise<NonNullable<Exclude<T, false>>> {
    const state = (): string =>
      JSON.stringify({
        lines: this.lines.slice(-8),
        ...this.fields,
        commands: undefined,
        controls: undefined,
        agents: undefined,
      }).slice(0, 3000);
    return until(probe, () => `${String(probe)}\n${state()}`, timeoutMs);
  }

  /** Waits until no turn runs and the transcript itself ends with `line`. */
  async settles(line = 'assistant: Done.'): Promise<void> {
    await this.until(
      () =>
        this.lines.at(-1) === line &&
        this.session.activity.value === 'idle' &&
        this.fields.extent!.start + this.messages.length === this.fields.extent!.total,
    );
  }

  async turn(text: string, reply = text.startsWith('@') ? 'Done.' : `Echo: ${text}`): Promise<void> {
    const before = this.messages.at(-1)?.id;
    await this.send(text);
    await this.until(() => this.messages.at(-1)?.id !== before);
    await this.settles(`assistant: ${reply}`);
  }

  /** Sends a prompt whose reply stays open until the test ends its gate. */
  async hold(gate: string): Promise<void> {
    await this.send(`@gate ${gate}`);
    await this.until(() => this.lines.at(-1) === 'assistant: Holding.' && this.fields.extent?.total);
  }

  get queue(): string[] {
    return this.fields.queue.map(({ text, held }) => (held ? `${text} (held)` : text));
  }

  request(): Promise<PendingRequest> {
    return this.until(() => this.fields.requests[0]);
  }

  /** Answers the next request with the choice that has this label. */
  async choose(
    label: string,
    more: { reason?: string; answers?: Record<string, string[]> } = {},
  ): Promise<PendingRequest> {
    const request = await this.request();
    const choice = request.choices.find((each) => each.label === label);
    if (!choice) throw new Error(`No choice "${label}" among ${request.choices.map((each) => each.label).join(', ')}`);
    await this.act('answer', { requestId: request.id, answer: { choice: choice.id, ...more } });
    await this.until(() => this.fields.requests[0]?.id !== request.id);
    return request;
  }

  /** Answers the next request with its first choice that allows, or that does not. */
  async decide(allows: boolean): Promise<PendingRequest> {
    return this.choose((await this.request()).choices.find((choice) => choice.allows === allows)!.label);
  }

  /** Waits until the turn has ended, however it did. */
  async rests(): Promise<void> {
    await this.until(() => ['idle', 'error'].includes(this.session.activity.value) && !this.fields.requests.length);
  }

  control(id: string): string | null | undefined {
    return this.fields.controls.find((control) => control.id === id)?.value;
  }
}

export class Client {
  readonly rows = new Map<string, SessionRow>();
  coverage: Coverage[] = [];
  projectTasks: ProjectTasks[] = [];
  agents: AgentInfo[] = [];
  worktrees: WorktreeRow[] = [];
  accounts: Account[] = [];
  notices: string[] = [];
  readonly absences: Absence[] = [];
  link!: HubLink;
  private readonly pages = new Map<string, Page>();

  private constructor(
    readonly sandbox: Sandbox,
    readonly context: WindowContext,
  ) {}

  static async connect(
    sandbox: Sandbox,
    {
      settings,
      storage = 'storage',
      methods,
      onRows,
      runtime = process.execPath,
      script = 'dist/hub.cjs',
      ...rest
    }: ClientOptions = {},
  ): Promise<Client> {
    const context = {
      env: sandbox.env,
      trusted: true,
      folders: [sandbox.project],
      ...rest,
      settings: {
        paths: {},
        beads: { path: '', label: 'human' },
        idleMinutes: 10,
        notifications: false,
        ...settings,
      },
    };
    const client = new Client(sandbox, context as WindowContext);
    client.link = await connectToHub(
      { folder: path.join(sandbox.root, storage), runtime, script: path.resolve(script), env: sandbox.env },
      {
        ping() {},
        recordsChanged() {},
        retiring() {},
        threadChanged() {},
        announceWait() {},
        announceLimit() {},
        usageChanged() {},
        announceAbsence: (absence: Absence) => client.absences.push(absence),
        announceExpiry() {},
        announceLanding() {},
        unsavedFiles: () => [],
        revealTerminal: () => null,
        confirmTrust: () => false,
        approveCommand: () => '',
        confirmCopy: () => false,
        confirmEndTerminal: () => true,
        listChanged(change: ListChange) {
          client.onList(change);
          if (change.rows?.length) onRows?.();
        },
        viewUpdated: (update: Update) => client.onUpdate(update),
        ...methods,
      },
    );
    client.notices = await client.hub.attach(client.context);
    return client;
  }

  get hub(): HubLink['hub'] {
    return this.link.hub;
  }

  row(id: string): Promise<SessionRow> {
    return until(() => [...this.rows.values()].find((row) => row.id === id), `a row for ${id}`);
  }

  async open(key: string): Promise<Page> {
    const page = new Page(this, key);
    this.pages.set(page.epoch, page);
    await this.hub.subscribe(page.epoch, key);
    return page;
  }

  async openId(id: string): Promise<Page> {
    return this.open((await this.row(id)).key);
  }

  async blank(agent: string, workdir = this.sandbox.project): Promise<Page> {
    return this.open((await this.hub.createBlank({ agent, workdir })).key);
  }

  /** Every session of the map at that time, if Muster was watching. */
  async past(at: number) {
    const map = await this.hub.past(at, { text: '', held: [], opened: {}, sought: true });
    return map?.lanes.flatMap(({ sessions }) => sessions);
  }

  /** Ends the hub: in good order, or as a crash would. */
  async stopHub(signal: 'SIGTERM' | 'SIGKILL' = 'SIGTERM'): Promise<void> {
    if (isAlive(this.link.pid)) process.kill(this.link.pid, signal);
    await until(() => !isAlive(this.link.pid), 'the hub to end');
  }

  private onList({ rows = [], removed = [], ...overview }: ListChange): void {
    for (const row of rows) this.rows.set(row.key, row);
    for (const key of removed) this.rows.delete(key);
    Object.assign(this, overview);
  }

  private onUpdate(update: Update): void {
    const page = this.pages.get(update.epoch)!;
    const next = receive(page.channel, update);
    page.updates.push(update);
    page.channel = next === 'gap' ? undefined : next;
  }
}
