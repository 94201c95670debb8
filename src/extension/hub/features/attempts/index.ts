// One prompt tried several ways, each in a worktree of its own.
import { nanoid } from 'nanoid';
import type { Args, Result } from '../../../protocol/intents.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { statusLabel } from '../../../protocol/status.ts';
import { messageOf, oneLine } from '../../../protocol/text.ts';
import type { Database } from '../../base/database.ts';
import type { Controls } from '../../runtime/controls.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Drafts } from '../../runtime/drafts.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { checkPrompt } from '../../runtime/queues.ts';
import type { Turns } from '../../runtime/turns.ts';
import { firstPromptOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Remover } from '../cleaning/index.ts';
import type { Feature, IntentContext } from '../feature.ts';
import type { Starter } from '../starting/index.ts';
import type { Worktrees } from '../worktrees/index.ts';

interface Needs {
  db: Database;
  list: SessionList;
  conversations: Conversations;
  history: ConversationHistory;
  controls: Controls;
  drafts: Drafts;
  turns: Turns;
  starter: Starter;
  worktrees: Worktrees;
  remover: Remover;
  stopSession(key: string): Promise<void>;
}

export function attemptsFeature(needs: Needs): Feature {
  const { db, list, conversations, history, controls, drafts, turns, starter, worktrees, remover } = needs;
  const { survey, plans, records } = worktrees;
  /** `keys` are all attempts at the task, this one included. */
  const attempts = new SessionTable<{ keys: string[]; label: string }>(db, 'attempts', list, 'tab');
  const keysOf = (key: string): string[] => attempts.get(key)?.keys.filter((each) => attempts.get(each)) ?? [];

  // Each attempt's page shows them all.
  let touching = false;
  list.on('changed', (key, what) => {
    if (touching || what || !attempts.get(key)) return;
    touching = true;
    for (const other of keysOf(key)) if (other !== key) list.touch(other);
    touching = false;
  });

  function requireFellow(key: string, other: string): void {
    if (!keysOf(key).includes(other)) throw new Error('That is not an attempt at the same task.');
  }

  async function start({ key, caller }: IntentContext, args: Args<'trySeveral'>): Promise<string> {
    const source = list.get(key);
    const prompt = args.prompt === undefined ? drafts.of(key) : { text: args.prompt, images: [] };
    checkPrompt(prompt);
    if (args.attempts.length < 2 || args.attempts.length > LIMITS.attempts)
      throw new Error(`Choose 2 to ${LIMITS.attempts} attempts.`);
    await survey.requireTrust(source.project, caller);
    const title = oneLine(source.name ?? firstPromptOf(prompt.text) ?? prompt.text, LIMITS.titleCharacters - 3);
    const plan = { ...plans.of(key), group: nanoid() };
    const prepared = await Promise.all(
      args.attempts.map(async ({ agent, model }, index) => {
        const { info } = caller.agents.get(agent);
        if (prompt.images.length && info.lacks.images) throw new Error(info.lacks.images);
        const fields = await starter.prepare(caller, { agent, model, workdir: source.workdir, worktree: true });
        const chosen = { ...(agent === source.agent && controls.chosen(key)), ...fields.chosen };
        const label = `${index + 1}. ${[info.label, chosen.model].filter(Boolean).join(' ')}`;
        return {
          label,
          fields: {
            ...fields,
            chosen,
            plan: { ...plan, number: index + 1 },
            name: `#${index + 1} ${title}`,
            purpose: `Attempt ${label}`,
          },
        };
      }),
    );
    const keys = db.transaction(() => {
      const added = prepared.map(({ fields }) => starter.add(fields).key);
      for (const [index, each] of added.entries()) {
        attempts.set(each, { keys: added, label: prepared[index]!.label });
        conversations.of(each).enqueue(prompt);
      }
      if (args.prompt === undefined) drafts.save(key, { text: '', images: [] });
      return added;
    });
    for (const each of keys) conversations.of(each).runner.run(caller);
    return keys[0]!;
  }

  async function compare(key: string, other: string, caller: Caller): Promise<Result<'compareAttempts'>> {
    requireFellow(key, other);
    const folders = [key, other].map((each) => list.get(each).worktree);
    if (folders.includes(undefined)) throw new Error('One of them has no worktree yet.');
    const [a, b] = await Promise.all(folders.map((folder) => survey.find(folder!, caller)));
    return a!.repository.withLooks(async (git) => {
      const trees = [a!, b!].map(({ watched }) => watched.look?.tree);
      if (trees.includes(undefined))
        throw new Error(a!.row.problem ?? b!.row.problem ?? 'The folder of one of them was deleted.');
      const text = await git.run(['diff-tree', '-r', '-z', '--no-renames', '--name-status', trees[0]!, trees[1]!]);
      return [...text.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status, path]) => ({
        path: path!,
        inThis: status !== 'A',
        inOther: status !== 'D',
      }));
    });
  }

  async function discard(key: string, caller: Caller): Promise<void> {
    const { process, runner } = conversations.of(key);
    if (process.state !== 'none' || runner.running) await needs.stopSession(key);
    const { worktree } = list.get(key);
    if (worktree && records.ready(worktree)) await remover.remove(worktree, caller);
    db.transaction(() => {
      list.update(key, { archived: true });
      attempts.set(key, undefined);
    });
  }

  return {
    intents: {
      trySeveral: async (context, args) => context.publishRow(await start(context, args)),
      compareAttempts: ({ key, caller }, { key: other }) => compare(key, other, caller),
      async attemptAnswer({ key }, { key: other }) {
        requireFellow(key, other);
        return (await history.page(other, {})).messages.findLast(({ kind }) => kind === 'assistant')?.text ?? '';
      },
      async keepAttempt({ key, caller }) {
        const others = keysOf(key).filter((each) => each !== key);
        const problems = await Promise.all(
          others.map((each) =>
            discard(each, caller).then(
              () => [],
              (error: unknown) => `${attempts.get(each)?.label}: ${messageOf(error)}`,
            ),
          ),
        );
        if (keysOf(key).length === 1) {
          attempts.set(key, undefined);
          const { name, purpose } = list.get(key);
          list.update(key, {
            name: name?.replace(/^#\d /, ''),
            purpose: purpose?.startsWith('Attempt ') ? undefined : purpose,
          });
        }
        list.touch(key);
        return problems.flat();
      },
    },
    row({ entry: { key } }) {
      const [first = key] = keysOf(key);
      return first === key ? undefined : { attemptOf: first };
    },
    page: ({ entry, rowOf }) => ({
      attempts: keysOf(entry.key).map((key) => {
        const row = rowOf(key);
        const running = turns.last(key)?.outcome === 'running';
        return {
          key,
          running,
          label: attempts.get(key)!.label,
          status: row.finished ? 'Finished' : statusLabel(row),
          workedMs: turns
            .of(key)
            .reduce((sum, { sentAt, endedAt }) => sum + (sentAt && endedAt ? endedAt - sentAt : 0), 0),
          worktree: survey.rowOf(row.worktree),
        };
      }),
    }),
  };
}
