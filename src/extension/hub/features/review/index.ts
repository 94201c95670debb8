// Reviews, and their threads in the editor.
import type { ReviewMethods } from '../../../protocol/hub.ts';
import type { Finding } from '../../../protocol/review.ts';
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
import type { Trust } from '../../sessions/trust.ts';
import type { Feature } from '../feature.ts';
import type { SideWork } from '../links/index.ts';
import type { Markers } from '../markers/index.ts';
import type { Changes } from '../changes/index.ts';
import type { Snapshots } from '../snapshots/index.ts';
import type { Starter } from '../starting/index.ts';
import { findingsOf, pathFrom } from './findings.ts';
import { handThreads } from './handOver.ts';
import { ReviewProgress } from './progress.ts';
import { takeReportedFindings } from './reported.ts';
import { revisions, startReview } from './reviews.ts';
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

export function reviewFeature(needs: Needs): Feature {
  const { db, list, trust, conversations, turns, windows } = needs;
  const threads: Threads = new Threads(db, list, (id, owners) => {
    for (const owner of owners) list.touchOwned(owner);
    // A thread is read once its transaction has ended, which may yet undo it.
    setImmediate(() => windows.all().forEach(({ tell }) => tell.threadChanged(id, threads.find(id) ?? null)));
  });
  const progress = new ReviewProgress(db, list, turns);
  takeReportedFindings(conversations, progress, { ...needs, threads });
  const findings = (entry: Entry): Finding[] => findingsOf(entry, threads.of(ownerOf(entry)));

  return {
    methods: (window, publishRow): Local<ReviewMethods> => ({
      startReview: async (request, how) =>
        publishRow(await startReview({ ...needs, progress }, window.caller(how), request)),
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
    intents: { useFindings: ({ key }, { ids }) => handThreads(list, threads, key, ids) },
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
