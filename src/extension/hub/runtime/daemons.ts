import type { Daemon, DaemonTerminals } from '../agents/contract.ts';
import type { Agents } from '../agents/index.ts';
import { logError } from '../base/log.ts';
import type { Entry } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';
import type { Caller } from '../sessions/trust.ts';
import type { Conversations } from './conversations.ts';

const RETRY_MS = 5000;

/**
 * Where an agent's own daemon holds conversations, takes their status from it, and is their guest during a turn so that
 * requests can be answered here. It leaves between turns, since a daemon keeps whatever has a client.
 */
export class Daemons {
  private readonly connections = new Map<string, Promise<Daemon | undefined>>();

  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly agents: Agents,
    private readonly conversations: Conversations,
  ) {
    places.on('held', (key) => void this.follow(key).catch(logError));
  }

  /** Becomes a client that may also send prompts. The daemon stays the one writer. */
  async takeUp(entry: Entry, caller: Caller): Promise<void> {
    const daemon = await this.connect(entry);
    if (!daemon) throw new Error("The agent's daemon holds this session, and does not answer.");
    await this.conversations
      .of(entry.key)
      .process.start({ is: 'client', caller }, (emit) => daemon.join(entry.nativeId ?? '', entry.workdir, emit));
  }

  async terminalsOf(entry: Entry): Promise<DaemonTerminals> {
    return (await (await this.connect(entry))?.terminalsOf(entry.nativeId ?? '')) ?? {};
  }

  private async follow(key: string): Promise<void> {
    const { list, places } = this;
    const statusNow = (): string | undefined => {
      const entry = list.find(key);
      const holder =
        entry && !entry.host && !entry.summary?.parentId
          ? places.evidence(entry).holders.find(({ kind }) => kind === 'daemon')
          : undefined;
      return holder && (holder.activity ?? 'unknown');
    };
    const daemon = statusNow() ? await this.connect(list.get(key)) : undefined;
    const [entry, inTurn] = [list.find(key), statusNow() === 'active' || statusNow() === 'approval'];
    const conversation = this.conversations.peek(key);
    if (!inTurn && conversation?.process.role?.is === 'guest') await conversation.release();
    if (!inTurn || !entry || !daemon || conversation?.runByMuster) return;
    // A thread can close just as it is joined, which is no fault.
    await this.conversations
      .of(key)
      .process.start({ is: 'guest' }, (emit) => daemon.join(entry.nativeId ?? '', entry.workdir, emit))
      .catch(() => {});
  }

  private connect({ agent, place = '' }: Entry): Promise<Daemon | undefined> {
    const { places } = this;
    if (!this.connections.has(place)) {
      const home = places.placeOf(place)?.home ?? '';
      const connecting = this.agents
        .find(agent)
        ?.connectDaemon?.(home, (id, status) => places.setDaemonStatus(place, id, status));
      // Without it, the transcript still says whether a turn is under way.
      const connection = Promise.resolve(connecting).catch(() => undefined);
      this.connections.set(place, connection);
      void connection.then(async (daemon) => {
        await (daemon?.ended ?? new Promise((resolve) => setTimeout(resolve, RETRY_MS)));
        this.connections.delete(place);
        places.setDaemonStatus(place, undefined);
      });
    }
    return this.connections.get(place)!;
  }
}
