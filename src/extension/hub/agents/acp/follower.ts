import { coalesced } from '../../../protocol/async.ts';
import type { Message } from '../../../protocol/message.ts';
import { logError } from '../../base/log.ts';
import { poll } from '../../base/timing.ts';
import type { Decoded } from '../../history/records.ts';
import type { TurnEnd } from '../contract.ts';
import type { Live, Recorder } from './identity.ts';

/** The history is read this often while a streamed message lacks its id, and at every tenth of those times otherwise. */
const FOLLOW_MS = 40;
/** The agent's history can be this far behind its answer to a prompt. */
const LAG_MS = 1000;

/** The growing end of an agent's own history. */
export interface Tail {
  /** Passes over all that is written so far. Throws if the agent would save nothing more. */
  begin(): Promise<void>;
  read(take: (record: Decoded) => void): Promise<void>;
}

export interface Habits {
  /** The history says how each turn ended, which counts for more than the agent's answer to the prompt. */
  recordsEnds: boolean;
  /** What the stream leaves out of a reply. */
  unstreamed?: RegExp;
}

/** Follows an agent's own history through a turn, and gives each streamed message the id that it has there. */
export class Follower implements Recorder {
  private streamed: Message[] = [];
  private readonly stored = new Map<string, Message>();
  private readonly named = new Set<string>();
  private recorded?: TurnEnd;
  /** The agent has taken the turn out of its history, prompt and all. */
  private erased = false;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly tail: Tail,
    private readonly live: Live,
    private readonly habits: Habits,
  ) {}

  get confirmsPrompts(): boolean {
    return this.habits.recordsEnds;
  }

  replayed(): void {}

  async begin(prompt: Message): Promise<void> {
    await this.tail.begin();
    [this.streamed, this.erased, this.recorded] = [[prompt], false, undefined];
    let ticks = 0;
    this.timer = setInterval(() => {
      if (++ticks % 10 === 0 || this.streamed.length) this.follow().catch(logError);
    }, FOLLOW_MS);
  }

  add(message: Message): void {
    if (message.kind !== 'tool') this.streamed.push(message);
  }

  async end(told: TurnEnd): Promise<TurnEnd> {
    clearInterval(this.timer);
    const { recordsEnds } = this.habits;
    await poll(recordsEnds ? LAG_MS : 0, () => this.follow().then(() => this.recorded ?? !recordsEnds));
    const end = recordsEnds && told.outcome === 'finished' ? (this.recorded ?? told) : told;
    const unwritten = this.streamed.some(({ kind }) => kind === 'user');
    if (end.outcome !== 'finished') {
      for (const { id, kind } of this.streamed) if (kind === 'assistant') this.live.cutOff(id);
    } else if (recordsEnds && this.recorded) this.live.retract(this.streamed.map(({ id }) => id));
    this.stored.clear();
    this.named.clear();
    return { ...end, erased: this.erased || unwritten };
  }

  private squeezed({ text }: Message): string {
    return (this.habits.unstreamed ? text.replace(this.habits.unstreamed, '') : text).replace(/\s+/g, '');
  }

  private readonly take = ({ cutFrom, facts, pieces = [] }: Decoded): void => {
    const messages = pieces.flatMap((piece) => ('message' in piece ? piece.message : []));
    if (cutFrom) this.erased = true;
    if (facts?.turn === 'failed')
      this.recorded = { outcome: 'failed', problem: messages.find(({ kind }) => kind === 'error')?.text ?? '' };
    else if (facts?.turn) this.recorded = facts.turn === 'open' ? undefined : { outcome: facts.turn };
    for (const message of messages)
      if (message.kind !== 'tool' && !this.named.has(message.id)) this.stored.set(message.id, message);
  };

  private readonly follow = coalesced(async () => {
    await this.tail.read(this.take);
    for (const message of this.stored.values()) {
      // A turn has one prompt, to which the agent may have added files.
      const isIt = (each: Message | undefined): boolean =>
        each?.kind === message.kind && (each.kind === 'user' || this.squeezed(each) === this.squeezed(message));
      if (!this.streamed.some(isIt) && isIt(this.live.open())) this.live.close();
      const index = this.streamed.findIndex(isIt);
      if (index < 0) continue;
      this.stored.delete(message.id);
      this.named.add(message.id);
      this.live.rename(this.streamed.splice(index, 1)[0]!.id, message);
    }
  });
}
