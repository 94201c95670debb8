// Sessions that begin from another one. The new session and its card are stored together or not at all.
import path from 'node:path';
import { parseAsync } from '../../../protocol/commands.ts';
import type { NewSession } from '../../../protocol/hub.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { LinkCard } from '../../../protocol/links.ts';
import type { Prompt } from '../../../protocol/live.ts';
import { isForkPoint } from '../../../protocol/message.ts';
import type { Origin } from '../../../protocol/session.ts';
import { oneLine, plainLine, WORKTREE_NOTE } from '../../../protocol/text.ts';
import { typedPath } from '../../base/paths.ts';
import { handoffPrompt, markerPrompt } from '../markers/prompts.ts';
import type { Services } from '../../app/wiring.ts';
import { checkPrompt, draftEntry, type EntryDraft } from '../starting/index.ts';
import { type Entry, lastState, ownerOf, titleOf } from '../../sessions/entry.ts';
import type { Caller } from '../../sessions/trust.ts';

export interface Beginning {
  sourceKey: string;
  origin: Origin;
  author?: LinkCard['author'];
  /** The message that the card follows. The default is the last. */
  afterId?: string;
  /** Queued at once. Without one, the session is a blank tab. */
  prompt?: Prompt;
  /** Stored in the same transaction. */
  alongside?(entry: Entry): void;
}

export async function addLinked(
  services: Services,
  caller: Caller,
  draft: EntryDraft,
  beginning: Beginning,
): Promise<Entry> {
  const { db, list, links, conversations } = services;
  const { sourceKey, origin, author = 'user', prompt } = beginning;
  const originMessageId = await links.anchor(sourceKey, beginning.afterId);
  const { key } = db.transaction(() => {
    const source = list.get(sourceKey);
    const entry = list.add({ ...draft, origin: { type: origin, owner: ownerOf(source) } });
    if (prompt) conversations.of(entry.key).turns.store(prompt);
    links.add(source, list.get(entry.key), { author, originMessageId, detail: prompt && plainLine(prompt.text, 160) });
    beginning.alongside?.(entry);
    return entry;
  });
  conversations.of(key).turns.run(caller);
  return list.get(key);
}

export async function startSideWork(
  services: Services,
  caller: Caller,
  options: NewSession,
  beginning: Beginning & { prompt: Prompt },
): Promise<Entry> {
  checkPrompt(beginning.prompt);
  return addLinked(services, caller, await draftEntry(services, caller, options, beginning.prompt.text), beginning);
}

/** /async. Returns anything that the person should know. */
export async function runAsync(
  services: Services,
  caller: Caller,
  key: string,
  given: Prompt,
  alongside: () => void,
): Promise<string | undefined> {
  const source = services.list.get(key);
  if (source.host) throw new Error(`This conversation is on ${source.host}, where Muster only observes.`);
  const {
    prompt,
    workdir = '.',
    agent = source.agent,
    ...rest
  } = parseAsync(
    given.text,
    services.agents.all().map(({ info }) => info.name),
  );
  if (!prompt.trim()) throw new Error('/async needs a prompt: /async [flags] <prompt>');
  const options = { ...rest, agent, workdir: path.resolve(source.workdir, typedPath(workdir, caller.context.env)) };
  const entry = await startSideWork(services, caller, options, {
    sourceKey: key,
    origin: 'async',
    prompt: { ...given, text: prompt },
    alongside,
  });
  return rest.worktree ? `Started in ${entry.worktree}. ${WORKTREE_NOTE}` : undefined;
}

/** Agents fork by whole turns: this finds the last reply of the turn that has a message, or of the one before a turn that runs. */
async function endOfTurn(
  { history, list, rows }: Services,
  key: string,
  messageId: string | undefined,
): Promise<{ id: string; earlier: boolean }> {
  const { total } = await history.page(key, { count: 0 });
  const position = messageId ? (await history.locate(key, [messageId])).get(messageId)?.position : total - 1;
  if (position === undefined) throw new Error(`This conversation has no message "${messageId}".`);
  const from = Math.max(0, position - 1000);
  const { messages } = await history.page(key, { from, count: 3000 });
  const next = messages.findIndex(({ kind }, index) => kind === 'user' && from + index > position);
  const { process, activity } = rows.facts(list.get(key));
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

export async function fork(
  services: Services,
  caller: Caller,
  key: string,
  messageId: string | undefined,
): Promise<{ entry: Entry; note?: string }> {
  const { list, agents, conversations } = services;
  const source = list.get(key);
  const refusal = source.host
    ? `This conversation is on ${source.host}, where Muster only observes.`
    : source.summary?.parentId
      ? 'A subagent cannot be forked.'
      : agents.get(source.agent).info.lacks.fork;
  if (refusal) throw new Error(refusal);
  const end = await endOfTurn(services, key, messageId);
  const forkOf = { id: source.nativeId ?? '', messageId: end.id };
  const draft = await draftEntry(services, caller, {
    agent: source.agent,
    workdir: source.workdir,
    title: oneLine(`Fork: ${titleOf(source)}`, LIMITS.titleCharacters),
  });
  const entry = await addLinked(
    services,
    caller,
    { ...draft, forkOf, chosen: source.chosen, reported: { at: Date.now(), controls: lastState(source).controls } },
    { sourceKey: key, origin: 'fork', afterId: forkOf.messageId },
  );
  await conversations
    .of(entry.key)
    .ensureRunning(caller)
    .catch((error: unknown) => {
      services.removal.discard(entry.key);
      throw error;
    });
  return { entry, note: end.earlier ? 'That turn is still running, so the fork ends before it.' : undefined };
}

/** Nothing is sent: the prompt is the new session's draft. */
export async function handOff(
  services: Services,
  caller: Caller,
  key: string,
  agent: string,
  markerId?: string,
): Promise<Entry> {
  const source = services.list.get(key);
  if (source.host) throw new Error(`This conversation's folder is on ${source.host}, where Muster starts nothing.`);
  const text = await (markerId ? markerPrompt(services, key, markerId, 'handoff', true) : handoffPrompt(services, key));
  const [title = ''] = await services.places.reader.mask([titleOf(source)]);
  const draft = await draftEntry(services, caller, {
    agent,
    workdir: source.workdir,
    title: oneLine(`Handoff: ${title.replace(/^Handoff: /, '')}`, LIMITS.titleCharacters),
  });
  return addLinked(services, caller, draft, {
    sourceKey: key,
    origin: 'handoff',
    alongside(entry) {
      services.prompts.saveDraft(entry.key, { text });
      // The person has dealt with whatever stopped it.
      services.attention.markSeen([key]);
    },
  });
}
