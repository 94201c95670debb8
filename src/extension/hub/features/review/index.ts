// Reviews, and their threads in the editor.
import type { ReviewMethods } from '../../../protocol/hub.ts';
import type { Finding, ReviewRequest } from '../../../protocol/review.ts';
import type { Local } from '../../../protocol/rpc.ts';
import { realPath } from '../../../system/paths.ts';
import type { Agents } from '../../agents/index.ts';
import type { Database } from '../../base/database.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Turns } from '../../runtime/turns.ts';
import type { Windows } from '../../runtime/windows.ts';
import { type Entry, ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';
import type { Changes } from '../changes/index.ts';
import type { Feature } from '../feature.ts';
import type { SideWork } from '../links/index.ts';
import type { Markers } from '../markers/index.ts';
import type { Snapshots } from '../snapshots/index.ts';
import type { Starter } from '../starting/index.ts';
import { findingsOf, pathFrom } from './findings.ts';
import { handThreads } from './handOver.ts';
import { ReviewProgress } from './progress.ts';
import { takeReportedFindings } from './reported.ts';
import { promptAgain, revisions, startReview } from './reviews.ts';
import { Threads } from './threads.ts';
import { reviewTools } from './tools.ts';

interface Needs {
  db: Database;
  list: SessionList;
  places: Places;
  trust: Trust;
  agents: Agents;
  conversations: Conversations;
  history: ConversationHistory;
  turns: Turns;
  windows: Windows;
  markers: Markers;
  starter: Starter;
  sideWork: SideWork;
  changes: Changes;
  snapshots: Snapshots;
}

/** What other features may use. */
export interface Reviews {
  threads: Threads;
  /** Returns the reviewer's key. */
  start(caller: Caller, request: ReviewRequest): Promise<string>;
  /** The prompt with which a reviewer looks at a session's changes once more. */
  promptAgain(caller: Caller, reviewerKey: string, authorKey: string): Promise<string>;
  handOver(key: string, threadIds: string[]): Promise<string>;
  /** Muster has turned down one of its findings, since the last time that this was asked. */
  takeRefusal(key: string): boolean;
  /** Those that it made or was given, and those of its reviews. */
  openFindings(key: string): Finding[];
}

export function reviewFeature(needs: Needs): Feature & { reviews: Reviews } {
  const { db, list, trust, conversations, turns, windows } = needs;
  const threads: Threads = new Threads(db, list, (id, owners) => {
    for (const owner of owners) list.touchOwned(owner);
    // A thread is read once its transaction has ended, which may yet undo it.
    setImmediate(() => windows.all().forEach(({ tell }) => tell.threadChanged(id, threads.find(id) ?? null)));
  });
  const progress = new ReviewProgress(db, list, turns);
  takeReportedFindings(conversations, progress, { ...needs, threads });
  const findings = (entry: Entry): Finding[] => findingsOf(entry, threads.of(ownerOf(entry)));

  const reviews: Reviews = {
    threads,
    start: (caller, request) => startReview({ ...needs, progress }, caller, request),
    promptAgain: (caller, reviewerKey, authorKey) =>
      promptAgain(needs, caller, list.get(reviewerKey).workdir, authorKey),
    handOver: (key, ids) => handThreads(list, threads, key, ids),
    takeRefusal: (key) => progress.takeRefusal(key),
    openFindings(key) {
      const entry = list.get(key);
      const reviewers = list.startedFrom(ownerOf(entry)).filter(({ origin }) => origin?.type === 'review');
      const all = [entry, ...reviewers].flatMap((each) => threads.of(ownerOf(each)));
      const open = new Map(all.filter(({ status }) => status === 'open').map((thread) => [thread.id, thread]));
      return findingsOf(entry, [...open.values()]);
    },
  };

  return {
    reviews,
    methods: (window, publishRow): Local<ReviewMethods> => ({
      startReview: async (request, how) => publishRow(await reviews.start(window.caller(how), request)),
      revisions: (workdir, which) => revisions(trust, window.caller(), workdir, which),
      allThreads: () => threads.all(),
      async sessionThreads(key) {
        await threads.follow(threads.of(ownerOf(list.get(key))));
        return threads
          .of(ownerOf(list.get(key)))
          .map((thread) => ({ ...thread, path: pathFrom(list.get(key), thread.file) }));
      },
      threadText: (hash) => threads.baseText(hash),
      addThread: async (file, text, range, body) =>
        void threads.create({ file: await realPath(file), text, range, owners: [], comment: { author: 'You', body } }),
      replyToThread: (id, body) => threads.update(id, { comment: { author: 'You', body } }),
      changeComment: (id, at, body) => threads.changeComment(id, at, body),
      setThreadStatus: (id, status) => threads.update(id, { status }),
      deleteThread: (id) => threads.delete(id),
      moveThreads: (from, to) => threads.move(from, to),
    }),
    intents: { useFindings: ({ key }, { ids }) => reviews.handOver(key, ids) },
    tools: reviewTools(threads, progress),
    row(state) {
      const { key } = state.entry;
      return {
        review: progress.stateOf(state, threads.of(ownerOf(state.entry)), !!conversations.peek(key)?.busy),
        readOnly: progress.isReview(key) || undefined,
      };
    },
    page: ({ entry, fields }) => ({
      findings: findings(entry),
      cards: fields.cards?.map((card) =>
        card.target?.review
          ? { ...card, findings: findings(list.get(card.target.key)).filter(({ status }) => status === 'open') }
          : card,
      ),
    }),
  };
}
