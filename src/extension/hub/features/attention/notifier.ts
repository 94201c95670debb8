import { setTimeout as sleep } from 'node:timers/promises';
import { isBlocking, type Wait } from '../../../protocol/session.ts';
import { waitsNotice } from '../../../protocol/status.ts';
import { logError } from '../../base/log.ts';
import type { State } from '../../runtime/states.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { RowSource } from '../feature.ts';
import { notifySystem } from './systemNotification.ts';

/** A wait must last this long before the person is told. A process can seem cut off until its last record is read. */
const CONFIRM_MS = 400;
/** A notification cannot be changed once it shows. So while its sessions still wait, the next is held for this long. */
const QUIET_MS = 30_000;

/**
 * Whether a wait is worth a notification. A paused queue or a hung agent is not: either follows the person's own
 * action, or a cut-off turn that is reported anyway.
 */
const isNews = (wait: Wait | undefined): wait is Wait =>
  isBlocking(wait) && wait!.reason !== 'paused' && wait!.reason !== 'hung';

/** Tells the person something once: in the window that they are using, and otherwise through the system. */
export type Notify = (title: string, text: string, inWindow: (window: EditorWindow) => void) => Promise<void>;

/** A wait that the notifier has seen. */
interface Known {
  requestId: string;
  group?: string;
  /** Until it has been dealt with here: when it was first seen, and the windows that had it in view then. */
  untold?: { at: number; showedIt: EditorWindow[] };
  toldAt?: number;
}

/** Tells the person of each blocking wait at most once, in one place, and of several at once in one notification. */
export class Notifier {
  private readonly known = new Map<string, Known>();
  private telling?: Promise<void>;
  /** Waits from before this time are not news. */
  private since = Infinity;
  /** A feature can say that a wait needs nobody, which only the row shows. */
  private rowOf?: RowSource['rowOf'];

  constructor(
    list: SessionList,
    private readonly windows: Windows,
  ) {
    list.on('deleted', (key) => this.known.delete(key));
  }

  start(rowOf: RowSource['rowOf']): void {
    [this.since, this.rowOf] = [Date.now(), rowOf];
  }

  look({ entry: { key }, wait: own, requests }: State): void {
    const wait = isBlocking(own) ? (this.rowOf?.(key).wait ?? own) : undefined;
    if (!isNews(wait)) return void this.known.delete(key);
    const [before, requestId] = [this.known.get(key), requests.find(({ nonBlocking }) => !nonBlocking)?.id ?? ''];
    if (before && (!before.requestId || !requestId || before.requestId === requestId))
      return void Object.assign(before, { requestId, group: wait.group });
    // Only the first session of a group is news.
    const joins = !!wait.group && [...this.known.values()].some(({ group, untold }) => group === wait.group && !untold);
    const untold =
      joins || wait.since <= this.since ? undefined : { at: performance.now(), showedIt: this.showing(key) };
    this.known.set(key, { requestId, group: wait.group, untold });
    if (untold) this.telling ??= this.tellAll().catch(logError);
  }

  readonly notify: Notify = async (...notice) => void (await this.deliver(await this.windows.answering(), ...notice));

  /** Resolves once no notification is on its way. */
  async finish(): Promise<void> {
    this.since = Infinity;
    await this.telling;
  }

  private showing(key: string): EditorWindow[] {
    const withOverview = this.windows
      .all()
      .filter(({ present, presence }) => present && presence.focused && presence.overview);
    return [...this.windows.showing(key), ...withOverview];
  }

  private async tellAll(): Promise<void> {
    const all = (): [string, Known][] => [...this.known];
    try {
      while (all().some(([, { untold }]) => untold)) {
        await sleep(CONFIRM_MS);
        const isQuiet =
          this.since < Infinity && all().some(([, { toldAt = -Infinity }]) => performance.now() - toldAt < QUIET_MS);
        const there = await this.windows.answering();
        for (const [key, known] of all())
          if (known.untold && [...known.untold.showedIt, ...this.showing(key)].some((window) => there.includes(window)))
            known.untold = undefined;
        const due = all().filter(([, { untold }]) => untold && performance.now() - untold.at >= CONFIRM_MS - 5);
        if (isQuiet || !due.length) continue;
        // A request that has only just come is as sure as one that has lasted.
        const told = all().filter(
          ([key, { untold, requestId, group }]) => untold && (requestId || group || due.some(([each]) => each === key)),
        );
        for (const [, known] of told) known.untold = undefined;
        const rows = told.map(([key]) => this.rowOf!(key)).filter(({ wait }) => isNews(wait));
        if (!rows.length) continue;
        const { title, text } = waitsNotice(rows);
        if (await this.deliver(there, title, text, ({ tell }) => tell.announceWait(rows.map(({ key }) => key))))
          for (const [, known] of told) known.toldAt = performance.now();
      }
    } finally {
      this.telling = undefined;
    }
  }

  /** False if notifications are off. */
  private async deliver(there: EditorWindow[], ...[title, text, inWindow]: Parameters<Notify>): Promise<boolean> {
    const [window] = there.toSorted(
      (a, b) => Number(b.presence.focused) - Number(a.presence.focused) || b.focusedAt - a.focusedAt,
    );
    const context = window?.setup?.context ?? this.windows.lastContext;
    if (!context?.settings.notifications) return false;
    const isInUse = window && (window.presence.focused || window.presence.remote);
    if ((isInUse || !(await notifySystem(title, text, context.env))) && window) inWindow(window);
    return true;
  }
}
