import type { ListChange } from '../../protocol/hub.ts';
import type { Update } from '../../protocol/view.ts';
import { Agents } from '../agents/index.ts';
import type { Database } from '../base/database.ts';
import type { MaskMethods } from '../base/secrets/methods.ts';
import { absenceFeature } from '../features/absence/index.ts';
import { adoptingFeature } from '../features/adopting/index.ts';
import { answeringFeature } from '../features/answering/index.ts';
import { attemptsFeature } from '../features/attempts/index.ts';
import { attentionFeature } from '../features/attention/index.ts';
import { batchesFeature } from '../features/batches/index.ts';
import { budgetsFeature } from '../features/budgets/index.ts';
import { changesFeature } from '../features/changes/index.ts';
import { cleaningFeature } from '../features/cleaning/index.ts';
import { consultingFeature } from '../features/consulting/index.ts';
import { delegationFeature } from '../features/delegation/index.ts';
import { exportingFeature } from '../features/exporting/index.ts';
import type { Feature } from '../features/feature.ts';
import { forkingFeature } from '../features/forking/index.ts';
import { landingFeature } from '../features/landing/index.ts';
import { linksFeature } from '../features/links/index.ts';
import { markersFeature } from '../features/markers/index.ts';
import { organizingFeature } from '../features/organizing/index.ts';
import { plansFeature } from '../features/plans/index.ts';
import { promptingFeature } from '../features/prompting/index.ts';
import { readingFeature } from '../features/reading/index.ts';
import { recordsFeature } from '../features/records/index.ts';
import { resetsFeature } from '../features/resets/index.ts';
import { returningFeature } from '../features/returning/index.ts';
import { reviewFeature } from '../features/review/index.ts';
import { rewindingFeature } from '../features/rewinding/index.ts';
import { roundsFeature } from '../features/rounds/index.ts';
import { savingFeature } from '../features/saving/index.ts';
import { searchFeature } from '../features/search/index.ts';
import { setupFeature } from '../features/setup/index.ts';
import { snapshotsFeature } from '../features/snapshots/index.ts';
import { snoozingFeature } from '../features/snoozing/index.ts';
import { startingFeature } from '../features/starting/index.ts';
import { stoppingFeature } from '../features/stopping/index.ts';
import { tasksFeature } from '../features/tasks/index.ts';
import { timelineFeature } from '../features/timeline/index.ts';
import { undoingFeature } from '../features/undoing/index.ts';
import { usageFeature } from '../features/usage/index.ts';
import { ledgerIn } from '../features/usage/ledger.ts';
import { worktreesFeature } from '../features/worktrees/index.ts';
import { AgentOptions } from '../runtime/agentOptions.ts';
import { Answers } from '../runtime/answers.ts';
import { Controls } from '../runtime/controls.ts';
import { Conversations } from '../runtime/conversations.ts';
import { Daemons } from '../runtime/daemons.ts';
import { Drafts } from '../runtime/drafts.ts';
import { ConversationHistory } from '../runtime/history.ts';
import { createJournals, ledgersIn } from '../runtime/journals.ts';
import { Launcher } from '../runtime/launcher.ts';
import { PromptTimes } from '../runtime/openQuestions.ts';
import { Queues } from '../runtime/queues.ts';
import { Senders } from '../runtime/senders.ts';
import { States } from '../runtime/states.ts';
import { callingOf } from '../runtime/tools/calling.ts';
import { Tools } from '../runtime/tools/host.ts';
import { Turns } from '../runtime/turns.ts';
import { Windows } from '../runtime/windows.ts';
import { SessionList } from '../sessions/list.ts';
import { Places } from '../sessions/places.ts';
import type { ReaderThread } from '../sessions/readerThread.ts';
import { Seen } from '../sessions/seen.ts';
import { Trust } from '../sessions/trust.ts';
import { ListFeed } from '../views/feed.ts';
import { Pages } from '../views/pages.ts';
import { Rows } from '../views/rows.ts';
import { View } from '../views/view.ts';

/** What the socket and the hub's lifetime need of the wired hub. */
export interface Wired {
  db: Database;
  list: SessionList;
  places: Places;
  windows: Windows;
  tools: Tools;
  launcher: Launcher;
  conversations: Conversations;
  features: Feature[];
  rows: Rows;
  feed: ListFeed;
  newView(key: string, epoch: string, send: (update: Update) => void): View;
}

/** Makes every part of the hub, from the lowest layer up. */
export function wire(db: Database, folder: string, thread: ReaderThread): Wired {
  const { mask } = thread.remote<MaskMethods>();
  const agents = new Agents();

  const list = new SessionList(db);
  const places = new Places(thread, list);
  const trust = new Trust(db);
  const seen = new Seen(db, list);

  const windows = new Windows(agents, places);
  const tools = new Tools();
  const turns = new Turns(db, list);
  const queues = new Queues(db, list);
  const drafts = new Drafts(db, list);
  const controls = new Controls(db, list, turns);
  const options = new AgentOptions(db);
  const promptTimes = new PromptTimes(db, list);
  const answers = new Answers(db, list);
  const ledgers = ledgersIn(db);
  const launcher = new Launcher(
    db,
    list,
    places,
    agents,
    trust,
    controls,
    tools,
    createJournals(ledgers, list, places),
  );
  const conversations = new Conversations({
    db,
    list,
    places,
    launcher,
    queues,
    turns,
    controls,
    options,
    answers,
    senders: new Senders(db, list),
    promptTimes,
  });
  const states = new States(list, places, agents, seen, launcher, conversations, queues, turns, promptTimes);
  const history = new ConversationHistory(places, conversations);
  const daemons = new Daemons(list, places, agents, conversations);

  // A feature may use those above it.
  const features: Feature[] = [];
  const add = <F extends Feature>(feature: F): F => features[features.push(feature) - 1] as F;
  const { records } = add(recordsFeature(db, list, places, conversations, windows));
  add(adoptingFeature({ ledgers, list, places, history, windows, records }));
  const { markers, handoffText, isMarked } = add(
    markersFeature({ db, list, places, conversations, history, windows, records, mask }),
  );
  const { worktrees } = add(
    worktreesFeature({ db, list, places, trust, launcher, states, conversations, queues, turns, windows, folder }),
  );
  const { starter } = add(
    startingFeature({ db, list, worktrees, controls, options, conversations, queues, drafts, folder }),
  );
  const { answer } = add(answeringFeature({ list, seen, states, conversations, launcher, daemons }));
  const { sideWork } = add(
    linksFeature({ db, list, states, conversations, queues, history, records, starter, answer }),
  );
  const { indexing, indexedEdits, searchIn, likelyIn } = add(
    searchFeature(list, places, agents, windows, records, thread, ledgerIn(folder)),
  );
  const { tasks } = add(tasksFeature(list, places, trust, windows));
  const { snapshots, exist } = add(snapshotsFeature(folder));
  const { changes } = add(
    changesFeature({
      db,
      list,
      places,
      trust,
      agents,
      states,
      conversations,
      history,
      turns,
      windows,
      markers,
      isMarked,
      snapshots,
      exist,
      indexing,
      indexedEdits,
      baseOf: (root) => worktrees.survey.rowOf(root)?.base,
    }),
  );
  const { undoer } = add(undoingFeature({ db, list, states, turns, queues, windows, snapshots, changes }));
  const { reviews } = add(
    reviewFeature({
      db,
      list,
      places,
      trust,
      agents,
      conversations,
      history,
      turns,
      windows,
      markers,
      starter,
      sideWork,
      changes,
      snapshots,
    }),
  );
  add(
    forkingFeature({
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
    }),
  );
  add(returningFeature({ list, places, agents, states, conversations, launcher, daemons, windows }));
  add(readingFeature(list, places, conversations, history, likelyIn));
  add(exportingFeature(history, markers, mask));
  add(rewindingFeature(list, places, states, conversations, history, turns, changes, undoer));
  const { stopSession } = add(stoppingFeature(list, states, conversations, queues));
  add(landingFeature(db, windows, worktrees, mask));
  const { remover } = add(cleaningFeature(db, windows, worktrees, folder));
  add(
    attemptsFeature({
      db,
      list,
      conversations,
      history,
      controls,
      drafts,
      turns,
      starter,
      worktrees,
      remover,
      stopSession,
    }),
  );
  add(savingFeature(list, places, conversations, turns));
  add(organizingFeature(list, places, states));
  const { notify } = add(attentionFeature(list, seen, states, windows, daemons));
  add(absenceFeature(db, states, turns, conversations, windows));
  add(timelineFeature(db, windows));
  add(setupFeature({ places, tasks, indexing, folder }));
  const { batches } = add(
    batchesFeature({ db, list, states, conversations, queues, turns, launcher, starter, tasks, worktrees }),
  );
  const { isTaskOf } = add(
    delegationFeature({
      db,
      list,
      seen,
      states,
      conversations,
      history,
      queues,
      turns,
      launcher,
      starter,
      sideWork,
      batches,
      changes,
      worktrees,
      reviews,
      mask,
    }),
  );
  const { mentions } = add(
    consultingFeature({ db, list, history, queues, turns, records, markers, searchIn, isTaskOf, mask }),
  );
  add(roundsFeature({ db, list, seen, states, conversations, queues, turns, reviews }));
  const commands = Object.fromEntries(features.flatMap((feature) => Object.entries(feature.commands ?? {})));
  const { continueTurn } = add(
    promptingFeature({ db, list, states, conversations, drafts, queues, turns, options, commands, mentions }),
  );
  const { usage } = add(
    usageFeature({ db, list, places, windows, conversations, controls, history, turns, indexing, thread }),
  );
  add(plansFeature({ db, list, places, agents, windows, conversations, indexing, notify }));
  add(
    resetsFeature({ db, list, states, conversations, queues, turns, windows, launcher, trust, controls, continueTurn }),
  );
  add(budgetsFeature({ db, list, seen, states, conversations, queues, turns, usage }));
  add(snoozingFeature(db, list, states));

  tools.offer(
    features.flatMap((feature) => feature.tools ?? []),
    (caller) => callingOf(list, conversations, history, caller),
  );
  const rows = new Rows(list, places, states, conversations, turns, controls, features);
  const pages = new Pages(list, agents, states, controls, options, rows, features);
  const overview = (): ListChange =>
    Object.assign({ coverage: places.coverage() }, ...features.map((feature) => feature.overview?.()));
  const feed = new ListFeed(list, rows, overview);
  const newView: Wired['newView'] = (key, epoch, send) =>
    new View(list, places, conversations, pages, key, epoch, send);
  return { db, list, places, windows, tools, launcher, conversations, features, rows, feed, newView };
}
