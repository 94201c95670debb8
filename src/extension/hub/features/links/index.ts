// Link cards, and the side work that gets one: /async and an agent's spawn_session.
import path from 'node:path';
import type { Database } from '../../base/database.ts';
import { typedPath } from '../../base/paths.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Queues } from '../../runtime/queues.ts';
import type { States } from '../../runtime/states.ts';
import { ownerOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { AnswerRequest } from '../answering/index.ts';
import type { Feature, SlashHandler } from '../feature.ts';
import type { RecordStore } from '../records/index.ts';
import type { Starter } from '../starting/index.ts';
import { parseAsync } from './command.ts';
import { Links } from './links.ts';
import { SideWork } from './sideWork.ts';
import { spawnTool } from './tool.ts';

export type { SideWork } from './sideWork.ts';
export { checkDepth, promptFrom } from './tool.ts';

interface Needs {
  db: Database;
  list: SessionList;
  states: States;
  conversations: Conversations;
  queues: Queues;
  history: ConversationHistory;
  records: RecordStore;
  starter: Starter;
  answer: AnswerRequest;
}

export function linksFeature({
  db,
  list,
  states,
  conversations,
  queues,
  history,
  records,
  starter,
  answer,
}: Needs): Feature & { sideWork: SideWork } {
  const links = new Links(list, records, history);
  const sideWork = new SideWork(db, list, conversations, starter, links);
  // A card that named an unknown session may now have one.
  list.on('discovered', () => records.ownersOfCards().forEach((owner) => list.touchOwned(owner)));

  const runAsync: SlashHandler = async ({ key, caller }, given, clearDraft) => {
    const source = states.require(key, 'startWork').entry;
    const names = caller.agents.all.map(({ info }) => info.name);
    const { prompt: text, workdir = '.', agent = source.agent, ...rest } = parseAsync(given.text, names);
    if (!text.trim()) throw new Error('/async needs a prompt: /async [flags] <prompt>');
    const choices = { ...rest, agent, workdir: path.resolve(source.workdir, typedPath(workdir, caller.context.env)) };
    await sideWork.start(caller, choices, {
      sourceKey: key,
      origin: 'async',
      prompt: { ...given, text },
      alongside: clearDraft,
    });
  };

  return {
    sideWork,
    methods: () => ({ cards: (key) => links.of(list.get(key)) }),
    intents: {
      link: ({ key }, { targetKey, afterId }) => links.insert(key, targetKey, afterId),
      removeCard: ({ key }, { id }) => links.remove(key, id),
      sender(_, { id }) {
        const [entry] = list.owned(id);
        return entry ? { key: entry.key, title: titleOf(entry) } : null;
      },
      cardAnswer: ({ key }, { id }) => links.finalAnswer(key, id),
      answerCard: ({ key, caller }, args) => answer(caller, links.targetKey(key, args.id), args.requestId, args.answer),
      retryCard({ key, caller }, { id }) {
        const target = links.targetKey(key, id);
        queues.apply(target, { type: 'resume' });
        conversations.of(target).runner.run(caller);
      },
      async startSideWork({ key, caller, publishRow }, { prompt: text, ...choices }) {
        const started = await sideWork.start(caller, choices, {
          sourceKey: key,
          origin: 'async',
          prompt: { text, images: [] },
        });
        await conversations.of(started).ensureRunning(caller);
        return publishRow(started);
      },
    },
    commands: { async: runAsync },
    tools: [spawnTool(list, conversations, starter, sideWork)],
    row({ entry }) {
      const cards = records.cards(ownerOf(entry));
      return cards.length
        ? { links: cards.flatMap(({ value }) => list.owned(value.sessionId)[0]?.key ?? []) }
        : undefined;
    },
    page: (context) => ({ cards: links.placed(context) }),
    anchors: (entry) => records.cards(ownerOf(entry)).map(({ value }) => value.originMessageId),
    hasContent: (entry) => records.cards(ownerOf(entry)).length + records.cardsTo(ownerOf(entry)).length > 0,
  };
}
