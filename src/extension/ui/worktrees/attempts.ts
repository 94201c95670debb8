// Trying one prompt several ways, comparing the attempts, and keeping one.
import path from 'node:path';
import { obj, strings } from '../../protocol/json.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { count } from '../../protocol/text.ts';
import { type Commands, keyIn } from '../commands/register.ts';
import { inert, showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { askText, pick, pickMany } from '../quickInput.ts';
import { focusBesideConversation } from '../tabs/files.ts';
import { agentLimits } from '../usage/accounts.ts';
import * as vscode from '../vscode.ts';
import { projectFor } from './choosing.ts';

interface Way {
  agent: string;
  model?: string;
}

async function pickWays({ store, hub }: Parts, preferred?: string): Promise<Way[] | undefined> {
  if (!store.agents.length) await hub.call.settled();
  const notFound = await hub.call.agentsNotFound();
  const agents = store.agents.filter(({ name }) => !notFound.includes(name));
  const byAgent = await Promise.all(
    agents.map(async ({ name: agent, label }) => [
      { agent, label: inert(label), detail: inert(agentLimits(store, agent)), picked: agent === preferred },
      ...(await hub.call.models(agent, false))
        .filter(({ value }) => value !== 'default')
        .map((model) => ({ agent, model: model.value, label: inert(label), description: inert(model.label) })),
    ]),
  );
  const items: (Way & vscode.QuickPickItem)[] = byAgent.flat();
  const chosen = await pickMany(items, {
    placeHolder: 'Which agents and models should try?',
    matchOnDescription: true,
  });
  if (!chosen?.length) return undefined;
  if (chosen.length > LIMITS.attempts) throw new Error(`There can be ${LIMITS.attempts} attempts at most.`);
  const counts = Array.from({ length: Math.floor(LIMITS.attempts / chosen.length) }, (_, index) => index + 1)
    .filter((each) => each * chosen.length > 1)
    .map((each) => ({
      each,
      label: count(each * chosen.length, 'attempt'),
      description: chosen.length > 1 ? `${each} each` : '',
    }));
  const { each = 0 } = (counts.length > 1 ? await pick(counts, { placeHolder: 'How many?' }) : counts[0]) ?? {};
  return each
    ? chosen.flatMap(({ agent, model }) => Array.from({ length: each }, () => ({ agent, model })))
    : undefined;
}

/** From a new session's tab, the prompt is its draft. From anywhere else, the person types one. */
async function trySeveral(parts: Parts, argument: unknown): Promise<void> {
  const { store, hub, tabs } = parts;
  const active = store.get(tabs.active?.key ?? '');
  const source =
    store.get(keyIn(argument) ?? '') ?? (active && !active.id && !active.blank && !active.wait ? active : undefined);
  const workdir = source?.workdir ?? (await projectFor(parts, undefined));
  const attempts = workdir && (await pickWays(parts, source?.agent));
  if (!workdir || !attempts) return;
  const prompt = source ? undefined : await askText({ prompt: 'The prompt for every attempt' });
  if (!source && prompt === undefined) return;
  const { key } = source ?? (await hub.call.createBlank({ agent: attempts[0]!.agent, workdir }));
  const first = await hub.call.act(key, 'trySeveral', { attempts, prompt });
  await tabs.show(first.key);
  await vscode.window.tabGroups.close(tabs.editorTabs(key));
}

const labelOf = ({ purpose, title }: SessionRow): string => purpose ?? title;

/** Both sides are the attempts' own files. */
async function compare({ hub }: Parts, [a, b]: SessionRow[]): Promise<void> {
  if (!a || !b) throw new Error('Choose two attempts.');
  const files = await hub.call.act(a.key, 'compareAttempts', { key: b.key });
  if (!files.length) return void showInfo('These two attempts have the same files.');
  const uriIn = ({ worktree = '' }: SessionRow, name: string): vscode.Uri => vscode.Uri.file(path.join(worktree, name));
  const sides = files.map(({ path: name, inThis, inOther }) => [
    uriIn(inOther ? b : a, name),
    inThis ? uriIn(a, name) : undefined,
    inOther ? uriIn(b, name) : undefined,
  ]);
  await focusBesideConversation();
  await vscode.commands.executeCommand('vscode.changes', inert(`${labelOf(a)} ↔ ${labelOf(b)}`), sides);
}

async function keep({ hub, tabs }: Parts, kept: SessionRow | undefined, from: string | undefined): Promise<void> {
  if (!kept) return;
  const detail =
    'The others are stopped and archived, and their worktrees are removed. Restore Worktree brings one back, without its ignored folders over 10 MB.';
  if (
    !(await vscode.window.showWarningMessage(
      inert(`Keep ${labelOf(kept)}, and discard the rest?`),
      { modal: true, detail },
      'Keep It',
    ))
  )
    return;
  const problems = await hub.call.act(kept.key, 'keepAttempt', {});
  for (const problem of problems) void showWarning(`Attempt ${problem}`);
  await tabs.show(kept.key);
  if (from && from !== kept.key && !problems.length) await vscode.window.tabGroups.close(tabs.editorTabs(from));
}

export function attemptCommands(parts: Parts): Commands {
  const rowsIn = (argument: unknown): SessionRow[] =>
    strings(obj(argument).attemptKeys).flatMap((key) => parts.store.get(key) ?? []);
  return {
    trySeveral: (argument) => trySeveral(parts, argument),
    compareAttempts: (argument) => compare(parts, rowsIn(argument)),
    keepAttempt: (argument) => keep(parts, rowsIn(argument)[0], keyIn(argument)),
    checkAttempts(argument) {
      const nodes = rowsIn(argument).map(({ key }) => ({ sessionKey: key }));
      return vscode.commands.executeCommand('muster.runCheck', nodes[0], nodes);
    },
  };
}
