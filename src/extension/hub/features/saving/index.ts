// Notices an agent that no longer writes to its transcript, as when that file was deleted or its folder replaced.
import { setTimeout as sleep } from 'node:timers/promises';
import { logError } from '../../base/log.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Feature } from '../feature.ts';

/** An agent has written a turn by this long after its end. */
const WRITTEN_MS = 3000;
const PROBLEM =
  'The agent has saved nothing of this turn, probably because its transcript was moved or deleted while it ran. Copy what you need, and close the session before you go on.';

export function savingFeature(list: SessionList, places: Places, conversations: Conversations, turns: Turns): Feature {
  /** The running turns that are to be checked. */
  const checked = new Set<string>();

  async function check(key: string, startedAt: number): Promise<void> {
    const { nativeId } = list.get(key);
    await sleep(WRITTEN_MS);
    const isUnsaved = (): boolean => {
      const entry = list.find(key);
      return !!entry && entry.nativeId === nativeId && (!!entry.missing || (entry.summary?.updatedAt ?? 0) < startedAt);
    };
    const ref = isUnsaved() && places.ref(key);
    if (!ref) return;
    await places.reader.exists(ref);
    if (!isUnsaved()) return;
    conversations.of(key).output.keepsAll = true;
    turns.addProblem(key, PROBLEM);
  }

  turns.beforeTurn((key, { id, promptId }) => {
    // A slash command need not be written down.
    const prompt = promptId && conversations.of(key).output.overlay.find(promptId);
    if (prompt && !prompt.text.startsWith('/')) checked.add(id);
  });
  turns.turnEnded((key, { id, outcome, startedAt }) => {
    if (checked.delete(id) && outcome === 'finished') check(key, startedAt).catch(logError);
  });
  return {};
}
