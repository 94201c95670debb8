import path from 'node:path';
import { Agents } from '../agents/index.ts';
import { Changes } from '../changes.ts';
import { Attention } from '../features/attention/attention.ts';
import { Timeline } from '../features/timeline/timeline.ts';
import { Links } from '../features/links/links.ts';
import { Markers } from '../features/markers/markers.ts';
import type { Peer } from '../runtime/windows.ts';
import { indexFolder, type ReaderThread } from '../sessions/readerThread.ts';
import { watchOverlaps } from '../features/review/overlaps.ts';
import { Threads } from '../features/review/threads.ts';
import { Indexing } from '../features/search/indexing.ts';
import { AgentLists } from '../runtime/agentLists.ts';
import { Answers } from '../runtime/answers.ts';
import { Conversations, type ConversationServices } from '../runtime/conversations.ts';
import { Daemons } from '../runtime/daemons.ts';
import { ListFeed } from '../views/feed.ts';
import { History } from '../runtime/messages.ts';
import { createJournals } from '../runtime/journals.ts';
import { Launcher } from '../runtime/launcher.ts';
import { SessionList } from '../sessions/list.ts';
import { Places } from '../sessions/places.ts';
import { Prompts } from '../runtime/drafts.ts';
import { Removal } from '../features/organizing/index.ts';
import { Rows } from '../views/rows.ts';
import { Trust } from '../sessions/trust.ts';
import { Database } from '../base/database.ts';
import { RecordStore } from '../features/records/records.ts';
import { Beads } from '../features/tasks/beads.ts';
import { Tasks } from '../features/tasks/tasks.ts';
import { Tools } from '../runtime/tools/host.ts';

export interface Services extends ConversationServices {
  folder: string;
  windows: Set<Peer>;
  agents: Agents;
  trust: Trust;
  tools: Tools;
  conversations: Conversations;
  daemons: Daemons;
  rows: Rows;
  attention: Attention;
  feed: ListFeed;
  history: History;
  indexing: Indexing;
  removal: Removal;
  markers: Markers;
  links: Links;
  tasks: Tasks;
  timeline: Timeline;
}

/** Wires the hub's parts together, over the storage in `folder`. */
export function createServices(folder: string, reader: ReaderThread): Services {
  const db = Database.open(path.join(folder, 'muster.db'));
  const changes = new Changes();
  const windows = new Set<Peer>();
  const agents = new Agents();
  const tools = new Tools();
  const records = new RecordStore(db, changes);
  const list = new SessionList(db, records, changes);
  const places = new Places(reader, list, changes);
  const trust = new Trust(db);
  const launcher = new Launcher(list, places, agents, trust, tools, createJournals(db, places, changes));
  const core = {
    db,
    changes,
    list,
    places,
    records,
    launcher,
    threads: new Threads(db, changes),
    prompts: new Prompts(db, changes),
    lists: new AgentLists(db),
    answers: new Answers(db, list, changes),
  };
  const conversations = new Conversations(core);
  const tasks = new Tasks(core, trust, windows, new Beads());
  const rows = new Rows(core, conversations, tasks);
  const history = new History(list, places, conversations);
  const daemons = new Daemons(core, agents, conversations);
  watchOverlaps(core, rows);
  return {
    ...core,
    folder,
    windows,
    agents,
    trust,
    tools,
    conversations,
    rows,
    history,
    tasks,
    timeline: new Timeline(db),
    daemons,
    // Before the feed, so that a turn that finishes in view is never listed as unseen.
    attention: new Attention(core, rows, conversations, windows, daemons),
    feed: new ListFeed(core, rows, () => ({
      coverage: places.coverage(),
      agents: agents.all().map(({ info }) => info),
      standings: tasks.standings(),
    })),
    indexing: new Indexing(core, indexFolder(folder)),
    removal: new Removal(core, rows),
    markers: new Markers(list, records, history, conversations),
    links: new Links(list, records, history, rows),
  };
}
