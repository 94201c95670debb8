// What a feature can add to the hub. The app and the views call these, and name no feature themselves.
import type { HubMethods, ListChange, WindowContext } from '../../protocol/hub.ts';
import type { Handlers, SessionIntent } from '../../protocol/intents.ts';
import type { Prompt } from '../../protocol/live.ts';
import type { Local } from '../../protocol/rpc.ts';
import type { Refusal, SessionRow } from '../../protocol/session.ts';
import type { ViewFields } from '../../protocol/view.ts';
import type { Located } from '../history/readerProtocol.ts';
import type { State } from '../runtime/states.ts';
import type { Tool } from '../runtime/tools/host.ts';
import type { EditorWindow } from '../runtime/windows.ts';
import type { Entry } from '../sessions/entry.ts';
import type { Caller } from '../sessions/trust.ts';

/** Resolves with a session's row once every window has been sent it. */
export type PublishRow = (key: string) => Promise<SessionRow>;

/** One action on one session. */
export interface IntentContext {
  key: string;
  window: EditorWindow;
  caller: Caller;
  /** A script asks, and not a person. */
  unattended: boolean;
  publishRow: PublishRow;
}

/**
 * One of Muster's own slash commands. `prompt.text` is what follows its name. It calls `clearDraft` as it stores its result,
 * which empties the composer, and may return something that the person should know.
 */
export type SlashHandler = (
  context: IntentContext,
  prompt: Prompt,
  clearDraft: () => void,
) => Promise<string | void> | void;

/** Where a message is now: null if it is gone, and undefined while that is not known. */
export type Placer = (id: string) => Pick<Located, 'id' | 'position'> | null | undefined;

export interface PageContext {
  entry: Entry;
  place: Placer;
  rowOf(key: string): SessionRow;
  /** What the features before this one have added. */
  fields: Partial<ViewFields>;
}

export interface RowSource {
  rowOf(key: string): SessionRow;
  /** Sends every row, and from then on each change. */
  follow(subscriber: (change: ListChange) => void): Promise<void>;
}

export interface Feature {
  /** What windows may ask, other than to act on a session. */
  methods?(window: EditorWindow, publishRow: PublishRow): Partial<Local<HubMethods>>;
  intents?: Partial<Handlers<SessionIntent, IntentContext>>;
  commands?: Record<string, SlashHandler>;
  tools?: Tool[];
  /** Its fields of a session's row. Call `list.touch` when they change. `row` has those of the features before it. */
  row?(state: State, row: SessionRow): Partial<SessionRow> | undefined;
  /** What menus and pages should not offer. The feature itself stops whoever tries anyway. */
  refusals?(state: State): Refusal[];
  /** Its fields of a conversation's page, and the messages whose places those need. */
  page?(context: PageContext): Partial<ViewFields>;
  anchors?(entry: Entry): (string | undefined)[];
  /** It holds something of the person's for a session, which is therefore not blank. */
  hasContent?(entry: Entry): boolean;
  /** What windows show beside the rows. */
  overview?(): ListChange;
  /** Takes in a window's settings, and returns whatever is wrong in them. */
  configure?(context: WindowContext, window: EditorWindow): string[];
  /** Runs once the hub has recovered from whatever the last one left. */
  start?(rows: RowSource): unknown;
  /** It has work under way, for which the hub stays. With `retiring`, another hub is waiting to take over. */
  busy?(retiring: boolean): boolean;
  /** Runs when the hub is about to stop its agents and end. */
  stop?(): unknown;
}
