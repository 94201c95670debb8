// Sessions that carry on from another: a fork of its conversation, or a handoff to another agent.
import { LIMITS } from '../../../protocol/limits.ts';
import { oneLine } from '../../../protocol/text.ts';
import { exists } from '../../base/git/checkouts.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { Controls } from '../../runtime/controls.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Drafts } from '../../runtime/drafts.ts';
import { type ConversationHistory, isForkPoint } from '../../runtime/history.ts';
import type { State, States } from '../../runtime/states.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { Seen } from '../../sessions/seen.ts';
import type { Feature } from '../feature.ts';
import type { SideWork } from '../links/index.ts';
import type { HandoffText } from '../markers/index.ts';
import type { Starter } from '../starting/index.ts';
import type { Worktrees } from '../worktrees/index.ts';

/**
 * Agents fork by whole turns: this finds the last reply of the turn that has a message, or of the one before a turn
 * that runs.
 */
async function endOfTurn(
  history: ConversationHistory,
  { entry: { key }, process, activity }: State,
  messageId: string | undefined,
): Promise<{ id: string; earlier: boolean }> {
  const { total } = await history.page(key, { count: 0 });
  const position = messageId ? (await history.locate(key, [messageId])).get(messageId)?.position : total - 1;
  if (position === undefined) throw new Error(`This conversation has no message "${messageId}".`);
  const from = Math.max(0, position - 1000);
  const { messages } = await history.page(key, { from, count: 3000 });
  const next = messages.findIndex(({ kind }, index) => kind === 'user' && from + index > position);
  const earlier = next < 0 && process.value === 'running' && activity.value !== 'idle' && activity.value !== 'error';
  const end = earlier
    ? Math.max(
        0,
        messages.findLastIndex(({ kind }) => kind === 'user'),
      )
    : next;
  const reply = messages.slice(0, end < 0 ? undefined : end).findLast(isForkPoint);
  if (!reply) throw new Error('There is no finished turn to fork from yet.');
  return { id: reply.id, earlier };
}

interface Needs {
  seen: Seen;
  states: States;
  conversations: Conversations;
  history: ConversationHistory;
  controls: Controls;
  drafts: Drafts;
  starter: Starter;
  worktrees: Worktrees;
  sideWork: SideWork;
  handoffText: HandoffText;
  mask: Mask;
}

export function forkingFeature({
  seen,
  states,
  conversations,
  history,
  controls,
  drafts,
  starter,
  worktrees,
  sideWork,
  handoffText,
  mask,
}: Needs): Feature {
  return {
    intents: {
      async fork({ key, caller, publishRow }, { messageId, worktree }) {
        const state = states.require(key, 'fork');
        const { agent, workdir, nativeId = '' } = state.entry;
        const lack = worktree && caller.agents.get(agent).info.lacks.forkInWorktree;
        if (lack) throw new Error(lack);
        const end = await endOfTurn(history, state, messageId);
        const title = oneLine(`Fork: ${titleOf(state.entry)}`, LIMITS.titleCharacters);
        const fields = {
          ...(await starter.prepare(caller, { agent, workdir, title, worktree })),
          plan: worktree ? { bring: true } : undefined,
          forkOf: { id: nativeId, messageId: end.id },
        };
        const alongside = (added: string): void => controls.inherit(state.entry, added);
        const forked = await sideWork.add(caller, fields, {
          sourceKey: key,
          origin: 'fork',
          afterId: end.id,
          alongside,
        });
        // In a worktree the agent starts at the first prompt, where the person can see the setup that comes before it.
        const ready = worktree
          ? worktrees.plans.carryOut(forked, caller)
          : conversations.of(forked).ensureRunning(caller);
        await ready.catch(async (error: unknown) => {
          await starter.abandon(forked, caller);
          sideWork.discard(key, forked);
          throw error;
        });
        return {
          ...(await publishRow(forked)),
          note: end.earlier ? 'That turn is still running, so the fork ends before it.' : undefined,
        };
      },

      async handOff({ key, caller, publishRow }, { agent, markerId, send }) {
        const source = states.require(key, 'startWork').entry;
        const [text, [masked = '']] = await Promise.all([handoffText(key, markerId), mask([titleOf(source)])]);
        const title = oneLine(`Handoff: ${masked.replace(/^Handoff: /, '')}`, LIMITS.titleCharacters);
        const workdir = source.worktree && !(await exists(source.worktree)) ? source.project : source.workdir;
        const fields = await starter.prepare(caller, { agent, workdir, title });
        const alongside = (added: string): void => {
          if (!send) drafts.save(added, { text });
          // The person has dealt with whatever stopped it.
          seen.dismissAll(key);
        };
        return publishRow(
          await sideWork.add(caller, fields, {
            sourceKey: key,
            origin: 'handoff',
            prompt: send ? { text, images: [] } : undefined,
            alongside,
          }),
        );
      },
    },
  };
}
