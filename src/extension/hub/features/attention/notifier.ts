import { setTimeout as sleep } from 'node:timers/promises';
import { isBlocking, type Wait } from '../../../protocol/session.ts';
import { waitLabel } from '../../../protocol/status.ts';
import { count } from '../../../protocol/text.ts';
import { logError } from '../../base/log.ts';
import type { State, States } from '../../runtime/states.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { RowSource } from '../feature.ts';
import { notifySystem } from './systemNotification.ts';

/** A wait must last this long before the person is told. A process can seem cut off until its last record is read. */
const CONFIRM_MS = 400;

/**
 * Whether a wait is worth a notification. A paused queue or a hung agent is not: either follows the person's own
 * action, or a cut-off turn that is reported anyway.
 */
const isNews = (wait: Wait | undefined): wait is Wait =>
  isBlocking(wait) && wait!.reason !== 'paused' && wait!.reason !== 'hung';

/** Tells the person something once: in the window that they are using, and otherwise through the system. */
export type Notify = (title: string, text: string, inWindow: (window: EditorWindow) => void) => Promise<void>;

/** Tells the person of each blocking wait at most once, in one place. */
export class Notifier {
  /** Waits from before this time are not news. */
  since = Infinity;
  /** For each session that waits: the id of its request, or an empty string. */
  private readonly known = new Map<string, string>();
  /** For each session that waits, the cause that it shares with others. Only the first of a group is news. */
  private readonly groups = new Map<string, string>();
  /** A feature can say that a wait will end by itself, which only the row shows. */
  rowOf?: RowSource['rowOf'];
  private readonly underWay = new Set<Promise<void>>();

  constructor(
    private readonly list: SessionList,
    private readonly states: States,
    private readonly windows: Windows,
  ) {
    list.on('deleted', (key) => this.forget(key));
  }

  look(state: State): void {
    const [
      {
        entry: { key },
        requests,
      },
      wait,
    ] = [state, this.waitOf(state)];
    if (!isNews(wait)) return this.forget(key);
    const joins = !!wait.group && [...this.groups.values()].includes(wait.group);
    if (wait.group) this.groups.set(key, wait.group);
    const [before, requestId] = [this.known.get(key), requests.find(({ nonBlocking }) => !nonBlocking)?.id ?? ''];
    this.known.set(key, requestId);
    const isNew = before === undefined || (before !== '' && requestId !== '' && before !== requestId);
    if (!isNew || joins || wait.since <= this.since) return;
    const telling = this.tell(key, requestId, this.windows.showing(key)).catch(logError);
    this.underWay.add(telling);
    void telling.then(() => this.underWay.delete(telling));
  }

  /** Resolves once no notification is on its way. */
  async finish(): Promise<void> {
    this.since = Infinity;
    await Promise.all(this.underWay);
  }

  readonly notify: Notify = async (title, text, inWindow) =>
    this.deliver(await this.windows.answering(), title, text, inWindow);

  private waitOf({ entry, wait }: State): Wait | undefined {
    return isBlocking(wait) && this.rowOf ? this.rowOf(entry.key).wait : wait;
  }

  private forget(key: string): void {
    this.known.delete(key);
    this.groups.delete(key);
  }

  private async tell(key: string, requestId: string, showedIt: EditorWindow[]): Promise<void> {
    await sleep(CONFIRM_MS);
    const there = await this.windows.answering();
    const wait = this.list.find(key) && this.waitOf(this.states.of(key));
    if (!isNews(wait) || (requestId && this.known.get(key) !== requestId)) return;
    if ([...showedIt, ...this.windows.showing(key)].some((window) => there.includes(window))) return;
    const sharing = [...this.groups.values()].filter((group) => group === wait.group).length;
    const title = `${waitLabel(wait)}: ${sharing > 1 ? count(sharing, 'session') : titleOf(this.list.get(key))}`;
    await this.deliver(there, title, wait.text, ({ tell }) => tell.announceWait(key));
  }

  private async deliver(there: EditorWindow[], ...[title, text, inWindow]: Parameters<Notify>): Promise<void> {
    const [window] = there.toSorted(
      (a, b) => Number(b.presence.focused) - Number(a.presence.focused) || b.focusedAt - a.focusedAt,
    );
    const context = window?.setup?.context ?? this.windows.lastContext;
    if (!context?.settings.notifications) return;
    const isInUse = window && (window.presence.focused || window.presence.remote);
    if ((isInUse || !(await notifySystem(title, text, context.env))) && window) inWindow(window);
  }
}
