import type { Wait } from '../../../protocol/session.ts';
import { logError } from '../../base/log.ts';
import type { Holder } from '../../history/liveness.ts';
import type { Daemons } from '../../runtime/daemons.ts';
import type { State } from '../../runtime/states.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import type { Entry } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Seen } from '../../sessions/seen.ts';
import { isShownIn } from '../returning/index.ts';

/** Notes which finished turns the person has seen: in a tab, or in the terminal that ran them. */
export class SeenTracker {
  /** Sessions that run outside Muster, and have finished a turn that the person has not seen. */
  readonly unseenInTerminals = new Set<string>();

  constructor(
    private readonly list: SessionList,
    private readonly seen: Seen,
    private readonly windows: Windows,
    private readonly daemons: Daemons,
  ) {
    list.on('deleted', (key) => this.unseenInTerminals.delete(key));
  }

  look({ entry, wait, holders: [holder] }: State): void {
    const { key } = entry;
    const inTerminal = wait?.reason === 'finished' && holder && !entry.host;
    this.unseenInTerminals[inTerminal ? 'add' : 'delete'](key);
    if (wait?.reason !== 'finished') return;
    const [showing] = this.windows.showing(key);
    if (showing) this.sight(key, wait, showing).catch(logError);
    else if (inTerminal) this.lookInTerminals(entry, holder, wait).catch(logError);
  }

  /**
   * Marks the turn as seen at once, so that it is never listed as unseen, and undoes that if the window does not
   * answer.
   */
  private async sight(key: string, { since }: Wait, window: EditorWindow): Promise<void> {
    const [before, seenAt] = [this.seen.get(key)?.seenAt, Math.max(Date.now(), since)];
    this.seen.update(key, { seenAt });
    if (await window.answers()) return;
    window.presence = { ...window.presence, focused: false };
    if (this.seen.get(key)?.seenAt === seenAt) this.seen.update(key, { seenAt: before });
  }

  /**
   * VS Code does not say whether a terminal is in view. The active one counts, unless the person left it after the
   * prompt.
   */
  private async lookInTerminals(entry: Entry, holder: Holder, wait: Wait): Promise<void> {
    for (const window of this.windows.all()) {
      const {
        presence: { focused, terminal },
        setup,
      } = window;
      if (!focused || !terminal || !setup || terminal.leftAt > (entry.summary?.promptAt ?? 0)) continue;
      const lineage = holder.kind === 'daemon' ? (await this.daemons.terminalsOf(entry)).certain : holder.lineage;
      if (lineage && (await isShownIn(terminal.pid, lineage, setup.context.env)) && this.list.find(entry.key))
        return this.sight(entry.key, wait, window);
    }
  }
}
