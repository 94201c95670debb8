import path from 'node:path';
import { Agents } from './agents/index.ts';
import { Changes } from './changes.ts';
import { Attention } from './fleet/attention.ts';
import { Timeline } from './fleet/timeline.ts';
import { Links } from './links/links.ts';
import { Markers } from './markers/markers.ts';
import type { Peer } from './peer.ts';
import { indexFolder, type ReaderThread } from './readerThread.ts';
import { watchOverlaps } from './review/overlaps.ts';
import { Threads } from './review/threads.ts';
import { Indexing } from './search/indexing.ts';
import { AgentLists } from './sessions/agentLists.ts';
import { Answers } from './sessions/answers.ts';
import { Conversations, type ConversationServices } from './sessions/conversations.ts';
import { Daemons } from './sessions/daemons.ts';
import { ListFeed } from './sessions/feed.ts';
import { History } from './sessions/history.ts';
import { createJournals } from './sessions/journals.ts';
import { Launcher } from './sessions/launcher.ts';
import { SessionList } from './sessions/list.ts';
import { Places } from './sessions/places.ts';
import { Prompts } from './sessions/prompts.ts';
import { Removal } from './sessions/removal.ts';
import { Rows } from './sessions/rows.ts';
import { Trust } from './sessions/trust.ts';
import { Database } from './store/database.ts';
import { RecordStore } from './store/records.ts';
import { Beads } from './tasks/beads.ts';
import { Tasks } from './tasks/tasks.ts';
import { Tools } from './tools/host.ts';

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
