import { setTimeout as sleep } from 'node:timers/promises';
import { isBlocking, type Wait } from '../../../protocol/session.ts';
import { WAIT_LABELS } from '../../../protocol/status.ts';
import { logError } from '../../base/log.ts';
import type { Peer } from '../../runtime/windows.ts';
import { isShownIn } from '../returning/reveal.ts';
import type { Conversations, ConversationServices } from '../../runtime/conversations.ts';
import { Daemons } from '../../runtime/daemons.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { Rows } from '../../views/rows.ts';
import { throttled } from '../../base/timing.ts';
import { notifySystem } from './systemNotification.ts';

/** A wait that is over this soon, as when a process ends a moment before its last record is read, was none. */
const CONFIRM_MS = 400;

/** Tells the person of each blocking wait at most once, in one place, and notes which finished turns they have seen. */
export class Attention {
  private readonly startedAt = Date.now();
  private readonly dirty = new Set<string>();
  /** Sessions that run outside Muster, and have finished a turn that the person has not seen. */
  private readonly unseenInTerminals = new Set<string>();
  /** For each session that waits: the id of its request, or an empty string. */
  private readonly known = new Map<string, string>();

  constructor(
    private readonly services: ConversationServices,
    private readonly rows: Rows,
    private readonly conversations: Conversations,
    private readonly windows: Set<Peer>,
    private readonly daemons: Daemons,
  ) {
    services.changes.on('session', (key) => this.look([key]));
  }

  look(keys: string[]): void {
    for (const key of keys) this.dirty.add(key);
    this.lookSoon();
  }

  /** Another terminal may have come to the front. */
  lookAtTerminals(): void {
    this.look([...this.unseenInTerminals]);
  }

  markSeen(keys: string[]): void {
    // A request stays until it is answered, whatever has been seen.
    const now = Date.now();
    this.services.list.updateAll(keys, { seenAt: now, dismissedAt: now, problem: undefined });
  }

  private readonly lookSoon = throttled(0, () => {
    const keys = [...this.dirty];
    this.dirty.clear();
    for (const key of keys) this.check(key);
  });

  private waitOf(key: string): Wait | undefined {
    const entry = this.services.list.find(key);
    return entry && this.rows.facts(entry).wait;
  }

  private inView(key: string): boolean {
    return [...this.windows].some(({ presence }) => presence.focused && presence.visible.includes(key));
  }

  private check(key: string): void {
    const wait = this.waitOf(key);
    if (wait?.reason === 'finished' && this.inView(key))
      this.services.list.update(key, { seenAt: Math.max(Date.now(), wait.since) });
    if (wait?.reason === 'finished') this.checkTerminal(key, wait).catch(logError);
    else this.unseenInTerminals.delete(key);
    if (!isBlocking(wait)) return void this.known.delete(key);
    const [before, requestId] = [this.known.get(key), this.conversations.peek(key)?.requests.pending[0]?.id ?? ''];
    this.known.set(key, requestId);
    const isNew = before === undefined || (before !== '' && requestId !== '' && before !== requestId);
    if (isNew && wait.since >= this.startedAt && !this.inView(key)) this.announce(key, requestId).catch(logError);
  }

  /** VS Code does not say whether a terminal is in view. It counts as that unless the person has left it since the prompt. */
  private async checkTerminal(key: string, { since }: Wait): Promise<void> {
    const { list } = this.services;
    const entry = list.get(key);
    const [holder] = entry.host ? [] : this.rows.observations(entry).holders;
    if (!holder) return void this.unseenInTerminals.delete(key);
    this.unseenInTerminals.add(key);
    for (const {
      presence: { focused, terminal },
      context,
    } of this.windows) {
      if (!focused || !terminal || !context || terminal.leftAt > (entry.summary?.promptAt ?? 0)) continue;
      const lineage = holder.kind === 'daemon' ? (await this.daemons.terminalsOf(entry)).certain : holder.lineage;
      if (lineage && (await isShownIn(terminal.pid, lineage, context.env)) && list.find(key))
        list.update(key, { seenAt: Math.max(Date.now(), since) });
    }
  }

  private async announce(key: string, requestId: string): Promise<void> {
    await sleep(CONFIRM_MS);
    const wait = this.waitOf(key);
    if (!isBlocking(wait) || this.inView(key) || (requestId && this.known.get(key) !== requestId)) return;
    const [peer] = [...this.windows]
      .filter(({ context }) => context)
      .toSorted((a, b) => Number(b.presence.focused) - Number(a.presence.focused) || b.focusedAt - a.focusedAt);
    if (!peer?.context?.settings.notifications) return;
    const { focused, remote } = peer.presence;
    const title = `${WAIT_LABELS[wait.reason]}: ${titleOf(this.services.list.get(key))}`;
    if (focused || remote || !(await notifySystem(title, wait.text, peer.context.env))) peer.tell.announceWait(key);
  }
}
