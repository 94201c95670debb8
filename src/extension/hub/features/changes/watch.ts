// Tells the recorder when turns begin and end: Muster's own, and those in terminals.
import { randomUUID } from 'node:crypto';
import { throttled } from '../../../system/throttled.ts';
import type { Agents } from '../../agents/index.ts';
import { logError } from '../../base/log.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { State, States } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import { type Entry, recencyOf, topOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Trust } from '../../sessions/trust.ts';
import type { Snapshots } from '../snapshots/index.ts';
import type { Activity } from './activity.ts';
import { checkoutOf } from './folders.ts';
import type { Recorder } from './recorder.ts';

/** With no live record of its process, an open turn begins with a fresh transcript, and ends after a long silence. */
const FRESH_MS = 10_000;
const SILENT_MS = 600_000;

export interface WatchNeeds {
  list: SessionList;
  places: Places;
  trust: Trust;
  agents: Agents;
  states: States;
  conversations: Conversations;
  turns: Turns;
  windows: Windows;
  snapshots: Snapshots;
  activity: Activity;
  recorder: Recorder;
}

function isInTurn({ entry: { summary }, process, activity }: State, wasInTurn: boolean): boolean {
  if (activity.value !== 'unknown') return activity.value === 'active' || activity.value === 'approval';
  const fresh = Date.now() - (summary?.updatedAt ?? 0) < (wasInTurn ? SILENT_MS : FRESH_MS);
  return summary?.turn === 'open' && (process.value === 'running' || (process.value === 'unknown' && fresh));
}

export function watchTurns(needs: WatchNeeds): void {
  const { list, places, trust, agents, states, conversations, turns, windows, snapshots, activity, recorder } = needs;
  /** The sessions that are in a turn outside Muster, each with an id for that turn. */
  const outside = new Map<string, string>();
  /** The sessions of Muster's whose turn has ended while its subagents go on. Their work belongs to that turn. */
  const lingering = new Set<string>();
  const warmed = new Set<string>();
  const changed = new Set<string>();

  function end(key: string): void {
    outside.delete(key);
    lingering.delete(key);
    activity.end(key);
    recorder.end(key);
  }

  const runsSubagent = (key: string): boolean =>
    !!conversations.peek(key)?.status.tasks.some(({ subagent }) => subagent);

  /** The same for a session outside Muster, which only the subagents' transcripts tell of. */
  const hasActiveChild = (entry: Entry): boolean =>
    list
      .children(entry)
      .some((child) => Date.now() - recencyOf(child) < SILENT_MS && states.of(child.key).activity.value === 'active');

  /** Git runs a repository's own filters, so it runs only in a folder that the person trusts. */
  async function isTrusted({ workdir, agent }: Entry): Promise<boolean> {
    for (const context of new Set([...windows.contexts, windows.lastContext]))
      if (context && (await trust.covers(workdir, context, agents.find(agent)))) return true;
    return false;
  }

  async function warm(entry: Entry): Promise<void> {
    const root = (await isTrusted(entry)) && (await checkoutOf(entry.workdir));
    if (root) await snapshots.warm(root, windows.lastContext!.env).catch(() => {});
  }

  async function beginOutside(entry: Entry): Promise<void> {
    const turn = { id: randomUUID(), key: entry.key, startedAt: Date.now(), outside: true };
    outside.set(entry.key, turn.id);
    activity.begin(entry.key, topOf(entry));
    if ((await isTrusted(entry)) && outside.get(entry.key) === turn.id) await recorder.begin(turn, false);
  }

  function look(key: string): void {
    const entry = list.find(key);
    if (!entry) return end(key);
    if (entry.host) return;
    const parent = entry.summary?.parentId && list.byNativeId(entry, entry.summary.parentId);
    if (entry.summary?.parentId) return parent && outside.has(parent.key) ? look(parent.key) : undefined;
    if (lingering.has(key) && !runsSubagent(key)) end(key);
    const conversation = conversations.peek(key);
    const ours = !!conversation?.runByMuster || !!conversation?.runner.running;
    const held = places.evidence(entry).holders.length > 0;
    if (!ours && !held) warmed.delete(key);
    else if (!warmed.has(key)) {
      warmed.add(key);
      warm(entry).catch(logError);
    }
    const may = !ours && (held || entry.summary?.turn === 'open');
    const inTurn = may && (isInTurn(states.of(key), outside.has(key)) || (outside.has(key) && hasActiveChild(entry)));
    if (inTurn && !outside.has(key)) beginOutside(entry).catch(logError);
    else if (!inTurn && outside.has(key)) end(key);
  }

  // A change is judged once it is complete, and not in the middle of its transaction.
  const lookSoon = throttled(10, () => {
    const keys = [...changed];
    changed.clear();
    keys.forEach(look);
  });
  list.on('changed', (key, what) => !what && changed.add(key) && lookSoon());
  setInterval(() => [...outside.keys()].forEach(look), SILENT_MS / 10).unref();

  turns.beforeTurn(async (key, { id, promptId, startedAt }) => {
    if (promptId) await activity.undoing;
    if (turns.last(key)?.id !== id || turns.last(key)?.endedAt) return;
    end(key);
    activity.begin(key, topOf(list.get(key)));
    await recorder.begin({ id, key, startedAt }, !!promptId);
  });
  turns.turnEnded((key) => {
    if (outside.has(key)) return;
    if (runsSubagent(key)) lingering.add(key);
    else end(key);
  });
}
