import { setTimeout as sleep } from 'node:timers/promises';
import { isBlocking, type Wait } from '../../../protocol/session.ts';
import { WAIT_LABELS } from '../../../protocol/status.ts';
import { logError } from '../../base/log.ts';
import type { State, States } from '../../runtime/states.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import { notifySystem } from './systemNotification.ts';

/** A wait must last this long before the person is told. A process can seem cut off until its last record is read. */
const CONFIRM_MS = 400;

/**
 * Whether a wait is worth a notification. A paused queue or a hung agent is not: either follows the person's own
 * action, or a cut-off turn that is reported anyway.
 */
const isNews = (wait: Wait | undefined): wait is Wait =>
  isBlocking(wait) && wait.reason !== 'paused' && wait.reason !== 'hung';

/** Tells the person of each blocking wait at most once, in one place. */
export class Notifier {
  /** Waits from before this time are not news. */
  since = Infinity;
  /** For each session that waits: the id of its request, or an empty string. */
  private readonly known = new Map<string, string>();
  private readonly underWay = new Set<Promise<void>>();

  constructor(
    private readonly list: SessionList,
    private readonly states: States,
    private readonly windows: Windows,
  ) {
    list.on('deleted', (key) => this.known.delete(key));
  }

  look({ entry: { key }, wait, requests }: State): void {
    if (!isNews(wait)) return void this.known.delete(key);
    const [before, requestId] = [this.known.get(key), requests.find(({ nonBlocking }) => !nonBlocking)?.id ?? ''];
    this.known.set(key, requestId);
    const isNew = before === undefined || (before !== '' && requestId !== '' && before !== requestId);
    if (!isNew || wait.since <= this.since) return;
    const telling = this.tell(key, requestId, this.windows.showing(key)).catch(logError);
    this.underWay.add(telling);
    void telling.then(() => this.underWay.delete(telling));
  }

  /** Resolves once no notification is on its way. */
  async finish(): Promise<void> {
    this.since = Infinity;
    await Promise.all(this.underWay);
  }

  private async tell(key: string, requestId: string, showedIt: EditorWindow[]): Promise<void> {
    await sleep(CONFIRM_MS);
    const there = await this.windows.answering();
    const { wait } = this.list.find(key) ? this.states.of(key) : {};
    if (!isNews(wait) || (requestId && this.known.get(key) !== requestId)) return;
    if ([...showedIt, ...this.windows.showing(key)].some((window) => there.includes(window))) return;
    const [window] = there.toSorted(
      (a, b) => Number(b.presence.focused) - Number(a.presence.focused) || b.focusedAt - a.focusedAt,
    );
    const context = window?.setup?.context ?? this.windows.lastContext;
    if (!context?.settings.notifications) return;
    const title = `${WAIT_LABELS[wait.reason]}: ${titleOf(this.list.get(key))}`;
    const inWindow = window && (window.presence.focused || window.presence.remote);
    if (inWindow || !(await notifySystem(title, wait.text, context.env))) window?.tell.announceWait(key);
  }
}
