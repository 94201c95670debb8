// The contract between a window and the hub.
import type { Author } from './changes.ts';
import type { Args, Move, Result, SessionIntent } from './intents.ts';
import type { LinkCard } from './links.ts';
import type { Option } from './live.ts';
import type { Lanes, MapQuery, Spans } from './map.ts';
import type { MarkerUse, PlacedMarker } from './markers.ts';
import type { Message } from './message.ts';
import type { QuickFilter } from './overview.ts';
import type { PendingRequest } from './requests.ts';
import type { LineRange, PlacedThread, ReviewRequest, ThreadStatus } from './review.ts';
import type { Remote } from './rpc.ts';
import type { HostResults, SearchResults } from './search.ts';
import type { AgentInfo, Coverage, SessionRow, Turn } from './session.ts';
import type { Check } from './setup.ts';
import type { ProjectTasks, Task } from './tasks.ts';
import type { Account, PlanLimit, SessionCost, UsageQuery, UsageReport } from './usage.ts';
import type { Update } from './view.ts';
import type { CommandKind, WorktreeMethods, WorktreeOutcome, WorktreeRow } from './worktrees.ts';

/** Raise this with any change that an older window or hub could not follow. `hello` and `retire` never change. */
export const PROTOCOL = 9;
export const ENDPOINT_FILE = 'hub.json';

export const HUB_EXIT = { failed: 1, anotherRuns: 3 } as const;

export interface Endpoint {
  socket: string;
  secret: string;
  pid: number;
}

export interface Build {
  protocol: number;
  version: string;
  builtAt: number;
}

export interface AcpCommand {
  command: string;
  args?: string[];
}

export interface Settings {
  /** `acpAgents` and `hosts` are the settings as the person typed them. The hub checks them. */
  acpAgents?: unknown;
  hosts?: unknown;
  /** The configured program of each built-in agent, by agent name. */
  paths: Record<string, string>;
  /** The folders of the editor's extensions, by lower-case id, since one may carry an agent's program. */
  extensions?: Record<string, string>;
  /** `label` marks the beads that wait for a person. */
  beads: { path: string; label: string };
  /** How long agents go on working after the last window has closed. If absent, there is no limit. */
  graceSeconds?: number;
  idleMinutes: number;
  notifications: boolean;
  /** These too are as the person typed them. */
  prices?: unknown;
  budgets?: { session?: unknown; day?: unknown };
}

/** What a launch takes from the window that asks for it. */
export interface WindowContext {
  env: Record<string, string>;
  settings: Settings;
  trusted: boolean;
  folders: string[];
}

/** Where the person is looking. */
export interface Presence {
  focused: boolean;
  /** The sessions whose tabs are in view. */
  visible: string[];
  /** The overview is in view, and shows whatever begins to wait. */
  overview?: boolean;
  /** The process of the terminal in front, and when the person last worked elsewhere in the window. */
  terminal?: { pid: number; leftAt: number };
  /** The window is on another machine than the hub, where a system notification would reach nobody. */
  remote: boolean;
}

export interface TerminalLaunch {
  name: string;
  file: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

export interface NewSession {
  agent: string;
  workdir: string;
  model?: string;
  title?: string;
  /** Its first prompt makes a worktree to run in. For a blank tab, the default is the person's last choice there. */
  worktree?: boolean;
}

export interface ListChange {
  rows?: SessionRow[];
  removed?: string[];
  coverage?: Coverage[];
  agents?: AgentInfo[];
  projectTasks?: ProjectTasks[];
  worktrees?: WorktreeRow[];
  accounts?: Account[];
}

export interface CallOptions {
  /** A script calls. It cannot answer a dialog, so it is refused where a person would be asked. */
  unattended?: boolean;
}

/** What happened while no window was open, as the keys of sessions. */
export type Absence = Record<'finished' | 'failed' | 'waiting' | 'cutOff', string[]>;

export interface ReviewMethods {
  startReview(request: ReviewRequest, how?: CallOptions): SessionRow;
  revisions(workdir: string, which: 'branches' | 'commits'): Option[];
  allThreads(): PlacedThread[];
  /** `path` is relative to the session's folder. */
  sessionThreads(key: string): (PlacedThread & { path: string })[];
  /** The text that a thread began on. */
  threadText(hash: string): string;
  /** `text` is the editor's, which may not be saved. */
  addThread(file: string, text: string, range: LineRange, body: string): void;
  replyToThread(id: string, body: string): void;
  /** Changes one of the person's own comments, which `at` identifies. Null deletes it. */
  changeComment(id: string, at: number, body: string | null): void;
  setThreadStatus(id: string, status: ThreadStatus): void;
  deleteThread(id: string): void;
  moveThreads(from: string, to: string): void;
}

export interface HubMethods extends ReviewMethods, WorktreeMethods {
  hello(secret: string): Build;
  /** Makes way for a newer hub: once that would cut nothing short, or at once. */
  retire(now: boolean): void;
  /** Sends the list in chunks through `listChanged`, then resolves with anything that the person must be told. */
  attach(context: WindowContext): string[];
  /** Resolves with anything that is wrong in the settings. */
  setContext(context: WindowContext): string[];
  /** Resolves once every agent's folder has been read, and all changes have been sent. */
  settled(): void;
  checkAgain(): void;
  checkSetup(): Check[];
  watched(): Spans;
  /** Null for a time when Muster was not watching. */
  past(
    at: number,
    query: MapQuery & { text: string; quick?: QuickFilter },
  ): (Lanes & { counts: { needsMe: number; running: number } }) | null;
  taskChoices(key: string): Task[];
  /** Those that are open, and that no session has taken up. */
  readyTasks(project: string): Task[];
  /** Adds a session for each prompt and each task, and returns their keys. They start as there is room. */
  startMany(
    batch: Pick<NewSession, 'agent' | 'workdir' | 'worktree'> & {
      prompts: string[];
      taskIds: string[];
      atOnce: number;
    },
  ): string[];

  createBlank(options: NewSession): SessionRow;
  createSession(options: NewSession & { prompt: string }, how: CallOptions): SessionRow;
  agentsNotFound(): string[];
  /** The models that the agent last listed. `load` runs it briefly to ask. */
  models(agent: string, load: boolean): Option[];
  /** The one way to do something with a session, from a page, a command or the API. */
  act<N extends SessionIntent>(key: string, name: N, args: Args<N>, how?: CallOptions): Result<N>;
  setPresence(presence: Presence): void;
  messages(key: string, page: { from?: number; count?: number }): { total: number; messages: Message[] };
  /** Covers this machine, and the titles and markers of hosts. */
  search(query: string): SearchResults;
  searchHost(host: string, query: string): HostResults;
  /** Throws with what to do unless `ssh` reaches a host without asking anything. */
  tryHost(host: string): void;
  /** From now on, usage includes this host. */
  countHost(host: string): void;
  /** With `fresh`, it first waits a moment for the latest requests to be counted. */
  usage(query: UsageQuery, fresh: boolean): UsageReport;
  /** Null for a session that has spent nothing. */
  costs(keys: string[]): (SessionCost | null)[];
  /** The id of that turn's prompt. */
  costliestTurn(key: string, range: Omit<UsageQuery, 'by'>): string | null;
  /** Who changed a file, the latest first. With `at`, who wrote that line of the text, counting from 0. */
  authors(file: string, at?: { text: string; line: number }): { complete: boolean; authors: Author[] };
  /** One side of a changed file, as base64. */
  storedContent(id: string): string;
  /** The person has saved a file. These are its SHA-256 hashes before and after, or null and '' if unknown. */
  fileSaved(file: string, before: string | null, after: string): void;
  /** Both have their credentials masked. Without `full`, a page has no thinking and no output of programs. */
  exportHead(key: string): { session: SessionRow; markers: PlacedMarker[] };
  exportPage(key: string, page: { from: number; count: number }, full: boolean): Message[];
  /** Every request that can be answered here, the oldest first. */
  requests(): { key: string; request: PendingRequest }[];
  /** The oldest first. */
  turns(key: string): Turn[];
  request(key: string, requestId: string): PendingRequest;
  subagentKey(key: string, nativeId: string): string;

  subscribe(epoch: string, key: string, anchorId?: string): void;
  unsubscribe(epoch: string): void;
  move(epoch: string, move: Move): string | null;

  markers(key: string): PlacedMarker[];
  /** Without reading the transcript, and so without positions. */
  storedMarkers(key: string): PlacedMarker[];
  /** `elsewhere` means for a session that has seen none of this conversation. */
  markerPrompt(key: string, markerId: string, use: MarkerUse, elsewhere: boolean): string;
  cards(key: string): LinkCard[];
  /** Joins the window's packed copy of markers and cards with the hub's. Null means that the copy is up to date. */
  syncRecords(packed: string | undefined): string | null;
}

/** `act` is declared apart, because `Remote` would lose the link between an intent's name and its result type. */
export type Hub = Omit<Remote<HubMethods>, 'act'> & {
  act<N extends SessionIntent>(key: string, name: N, args: Args<N>, how?: CallOptions): Promise<Result<N>>;
};

/** What the hub may ask the person while it acts for them. */
export interface Dialogs {
  confirmTrust(folder: string): boolean;
  confirmResumeOnHost(title: string, host: string, folder: string): boolean;
  /** Returns the exact text that the person approved, '' for no command, and null if they cancelled. */
  approveCommand(project: string, kind: CommandKind, proposal: string, edits: boolean): string | null;
  /** Whether these ignored files may be copied into each new worktree. Null if they cancelled. */
  confirmCopy(project: string, files: string[]): boolean | null;
}

export interface WindowMethods extends Dialogs {
  /** Answered only while the workbench itself is there. */
  ping(): void;
  listChanged(change: ListChange): void;
  viewUpdated(update: Update): void;
  recordsChanged(): void;
  /** Null means that it was deleted. */
  threadChanged(id: string, thread: PlacedThread | null): void;
  retiring(): void;
  /** Asks before an agent's terminal is ended, since what is typed there and not sent would be lost. */
  confirmEndTerminal(title: string): boolean;
  /**
   * Asks before a process that does not respond is ended by force. `others` are the titles of the sessions that share
   * it.
   */
  confirmEndProcess(title: string, others: string[]): boolean;
  /** Shows the terminal whose shell is one of `pids`. Null if this window has none. */
  revealTerminal(pids: number[]): { where: string; focused: boolean } | null;
  /** Returns the pid of the terminal's process. */
  openTerminal(launch: TerminalLaunch): number;
  closeTerminal(pid: number): void;
  /** The paths of the files that have unsaved edits in this window. */
  unsavedFiles(): string[];
  announceWait(keys: string[]): void;
  announceLimit(title: string, limit: PlanLimit): void;
  usageChanged(): void;
  /** A landing has ended that this window did not wait for. */
  announceLanding(path: string, result: WorktreeOutcome<'landed'>): void;
  announceAbsence(absence: Absence): void;
  /** The agent will soon delete a transcript that has markers. */
  announceExpiry(key: string, at: number): void;
}
