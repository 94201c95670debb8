// The sessions in a checkout, and whether they keep Muster from changing it.
import { someOf } from '../../../protocol/changes.ts';
import { isInside } from '../../../system/paths.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { States } from '../../runtime/states.ts';
import type { Windows } from '../../runtime/windows.ts';
import { type Entry, quotedTitle } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { PlannedWorktrees } from './plans.ts';
import path from 'node:path';

export class Occupants {
  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly states: States,
    private readonly conversations: Conversations,
    private readonly windows: Windows,
    private readonly plans: PlannedWorktrees,
  ) {}

  /** Leaves out subagents, and sessions that are about to move to a worktree of their own. */
  of(folder: string): Entry[] {
    return this.list.inCheckout(folder).filter(({ key, summary }) => !summary?.parentId && !this.plans.of(key));
  }

  /** Throws if a turn runs in a checkout. */
  requireNoTurn(folder: string): void {
    const working = this.of(folder).find((entry) => {
      const conversation = this.conversations.peek(entry.key);
      if (conversation?.runner.running) return true;
      const isLive = conversation?.agent || this.places.evidence(entry).holders.length;
      return isLive && ['active', 'approval'].includes(this.states.of(entry.key).activity.value);
    });
    if (working) throw this.states.inTheWay(working.key, path.basename(folder));
  }

  /** Throws if an editor has unsaved edits in a checkout, or in these files of it. */
  async requireSaved(folder: string, names?: string[]): Promise<void> {
    const unsaved = (await this.windows.unsavedFiles())
      .filter((file) => isInside(folder, file))
      .map((file) => path.relative(folder, file).replaceAll(path.sep, '/'))
      .filter((name) => names?.includes(name) ?? true);
    if (unsaved.length) throw new Error(`Save or revert your edits in ${someOf(unsaved)} first.`);
  }

  /** Ends Muster's own idle processes in a checkout. Throws, before it ends any, if any other process may be there. */
  async vacate(folder: string): Promise<void> {
    await this.places.swept();
    const entries = this.of(folder);
    await Promise.all(entries.map((entry) => this.places.freshEvidence(entry)));
    this.requireNoTurn(folder);
    for (const entry of entries) {
      const [{ process, owner }, conversation] = [this.states.of(entry.key), this.conversations.peek(entry.key)];
      if (process.value === 'stopped') continue;
      if (process.value === 'unknown' || process.value === 'unavailable')
        throw new Error(
          `Muster cannot tell whether ${quotedTitle(entry)} is running there. ${process.note ?? ''}`.trim(),
        );
      if (owner !== 'muster' || conversation?.process.role?.is !== 'owner' || conversation.busy)
        throw new Error(`${quotedTitle(entry)} is still running there. Close it first.`);
    }
    await Promise.all(entries.map(({ key }) => this.conversations.peek(key)?.close()));
  }
}
