import { hash } from 'node:crypto';
import { nanoid } from 'nanoid';
import * as z from 'zod';
import { LIMITS } from '../../../protocol/limits.ts';
import { CHANGED_PARTS, isTicked } from '../../../protocol/requests.ts';
import { count, messageOf, oneLine } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Batches } from '../batches/index.ts';
import { checkDepth, promptFrom, type SideWork } from '../links/index.ts';
import type { Starter } from '../starting/index.ts';
import type { DelegatedTasks } from './tasks.ts';

export const AT_ONCE = 4;

export interface DelegateNeeds {
  db: Database;
  list: SessionList;
  launcher: Launcher;
  starter: Starter;
  sideWork: SideWork;
  batches: Batches;
  tasks: DelegatedTasks;
}

const task = z.object({
  prompt: z.string().describe('All that it needs to know'),
  agent: z.string().optional().describe('Such as claude or codex. The default is your own'),
  model: z.string().optional(),
  title: z.string().optional(),
  worktree: z.boolean().optional().describe('Work in a new git worktree of the last commit'),
});

export const delegateTool = ({ db, list, launcher, starter, sideWork, batches, tasks }: DelegateNeeds): Tool =>
  defineTool({
    name: 'delegate',
    description: `Gives up to ${LIMITS.delegatedTasks} tasks to new sessions of any agent, which see nothing of this conversation. wait_for_sessions gets their results.`,
    input: { tasks: z.array(task) },
    async run({ entry, caller, messageId, approve, signal }, { tasks: asked }) {
      if (!asked.length || asked.length > LIMITS.delegatedTasks)
        throw new Error(
          `A call takes 1 to ${LIMITS.delegatedTasks} tasks, and this has ${asked.length}. Nothing was started.`,
        );
      checkDepth(list, entry);
      // An agent that lost the result of a call, as in a crash, may make it again.
      const call = hash('sha256', JSON.stringify(asked), 'base64url');
      const refuseRepeat = (): void => {
        const same = tasks.of(entry).filter((key) => tasks.records.get(key)!.call === call);
        if (same.some((key) => !tasks.records.get(key)!.reported))
          throw new Error(`These tasks were already started, as ${same.join(', ')}. Call wait_for_sessions.`);
      };
      refuseRepeat();
      const drafts = await Promise.all(
        asked.map(async ({ prompt: text, agent = entry.agent, ...choices }, index) => {
          try {
            const prompt = promptFrom(entry, caller, text);
            // Nothing that the person chose or allowed for this session passes to the new one.
            const fields = await starter.prepare(caller, {
              ...choices,
              agent: caller.agents.named(agent),
              workdir: entry.workdir,
            });
            const program = caller.agents.get(fields.agent);
            await program.program(caller.context);
            const place = choices.worktree ? `a new worktree of ${entry.workdir}` : entry.workdir;
            const who = [program.info.label, choices.model].filter(Boolean).join(', ');
            const [title, detail] = [fields.name ?? `Task ${index + 1}`, `${oneLine(who, 200)} in ${place}`];
            return { fields, prompt, part: { id: String(index), title, detail, text } };
          } catch (error) {
            throw new Error(`Task ${index + 1}: ${messageOf(error)} Nothing was started.`, { cause: error });
          }
        }),
      );
      const parts = drafts.map(({ part }) => part);
      const input = parts
        .map(({ title, detail, text }) => `${title}: ${detail}\n${text.replace(/^/gm, '  ')}`)
        .join('\n\n');
      const { answers } = await approve(
        parts.length > 1 ? 'Start these tasks?' : 'Start this task?',
        { tool: 'other', name: 'Delegate', text: count(parts.length, 'task'), input },
        { parts, reason: 'Each has the permissions of any new session. This session may read and prompt them.' },
      );
      const kept = drafts.filter(({ part }) => isTicked(part, answers?.[CHANGED_PARTS]));
      if (!kept.length) throw new Error('The user dropped every task. Nothing was started.');
      for (const { fields } of new Map(kept.map((draft) => [draft.fields.agent, draft])).values())
        await launcher.preflight(fields, caller);
      const beginning = { sourceKey: entry.key, origin: 'spawn', author: 'agent', afterId: await messageId() } as const;
      const [anchor, group] = [await sideWork.anchor(beginning), nanoid()];
      signal.throwIfAborted();
      refuseRepeat();
      const first = tasks.of(entry).length;
      const keys = db.transaction(() =>
        kept.map(({ fields, prompt }, index) => {
          const key = sideWork.store(fields, { ...beginning, prompt }, anchor);
          tasks.records.set(key, { group, call, order: first + index });
          return key;
        }),
      );
      batches.start(keys, AT_ONCE, caller);
      const lines = drafts.map((draft, index) => {
        const key = keys[kept.indexOf(draft)];
        return `Task ${index + 1}: ${key ? `id ${key}` : 'dropped by the user'}`;
      });
      return [`Started ${count(keys.length, 'task')}. wait_for_sessions gets their results.`, ...lines].join('\n');
    },
  });
