import path from 'node:path';
import { BUILD } from '../protocol/build.ts';
import { Agents } from './agents/index.ts';
import { Changes } from './changes.ts';
import { Links } from './links/links.ts';
import { Markers } from './markers/markers.ts';
import { AgentLists } from './sessions/agentLists.ts';
import { Conversations, type ConversationServices } from './sessions/conversations.ts';
import { ListFeed } from './sessions/feed.ts';
import { History } from './sessions/history.ts';
import { Launcher } from './sessions/launcher.ts';
import { SessionList } from './sessions/list.ts';
import { Places } from './sessions/places.ts';
import { Prompts } from './sessions/prompts.ts';
import { Rows } from './sessions/rows.ts';
import { Trust } from './sessions/trust.ts';
import { Database } from './store/database.ts';
import { RecordStore } from './store/records.ts';

export interface Services extends ConversationServices {
  folder: string;
  agents: Agents;
  trust: Trust;
  conversations: Conversations;
  rows: Rows;
  feed: ListFeed;
  history: History;
  markers: Markers;
  links: Links;
}

/** Wires the hub's parts together, over the storage in `folder`. */
export function createServices(folder: string): Services {
  const db = Database.open(path.join(folder, 'muster.db'));
  const changes = new Changes();
  const agents = new Agents();
  const records = new RecordStore(db, changes);
  const list = new SessionList(db, records, changes);
  const places = new Places({ indexFolder: path.join(folder, 'index'), edition: `${BUILD.version} ${BUILD.builtAt}` }, list, changes);
  const trust = new Trust(db);
  const launcher = new Launcher(list, places, agents, trust);
  const core = { db, changes, list, places, records, launcher, prompts: new Prompts(db, changes), lists: new AgentLists(db) };
  const conversations = new Conversations(core);
  const rows = new Rows(core, conversations);
  const history = new History(list, places, conversations);
  return {
    ...core, folder, agents, trust, conversations, rows, history,
    feed: new ListFeed(core, rows, agents),
    markers: new Markers(list, records, history, conversations),
    links: new Links(list, records, history, rows),
  };
}
