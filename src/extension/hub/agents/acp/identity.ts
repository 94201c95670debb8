// ACP gives messages no ids. These are the two ways in which one gets an id that lasts.
import type { Message } from '../../../protocol/message.ts';
import type { Journal, Ledger, TurnEnd } from '../contract.ts';
import { identify, printOf } from '../ledger.ts';

export interface Recorder {
  /** A prompt counts as taken only once this has renamed it, since the agent may answer one that it has not saved. */
  readonly confirmsPrompts?: boolean;
  /** What the agent replayed as it loaded the conversation. */
  replayed(messages: Message[]): void;
  /** Resolves before the prompt is sent. */
  begin(prompt: Message): Promise<void>;
  add(message: Message): void;
  /** Takes the end as the agent told it, and returns it as it was recorded. */
  end(told: TurnEnd): Promise<TurnEnd>;
}

/** For an agent whose files Muster cannot read: the transcript is held in memory, and only ids are stored. */
export class JournalRecorder implements Recorder {
  private prompt = '';
  private ledger: Ledger = [];

  constructor(
    private readonly journal: Journal,
    private readonly id: string,
    private readonly workdir: string,
  ) {}

  replayed(replay: Message[]): void {
    const { messages, ledger } = identify(replay, this.journal.ledger(this.id));
    this.ledger = ledger;
    this.journal.saveLedger(this.id, ledger);
    this.journal.write(
      this.id,
      messages.map((message) => ({ facts: { workdir: this.workdir }, pieces: [{ message }] })),
      'replace',
    );
  }

  async begin(prompt: Message): Promise<void> {
    this.prompt = prompt.text;
    this.add(prompt);
  }

  add(message: Message): void {
    const at = new Date().toISOString();
    if (message.kind !== 'tool')
      this.journal.saveLedger(this.id, (this.ledger = [...this.ledger, [printOf(this.prompt, message), message.id]]));
    this.journal.write(
      this.id,
      [{ at, facts: { workdir: this.workdir, turn: 'open' }, pieces: [{ message: { ...message, at } }] }],
      'append',
    );
  }

  async end(told: TurnEnd): Promise<TurnEnd> {
    this.journal.write(this.id, [{ at: new Date().toISOString(), facts: { turn: told.outcome } }], 'append');
    return told;
  }
}

/** What a recorder may do with the live conversation. */
export interface Live {
  /** The text that is still streaming. */
  open(): Message | undefined;
  /** Ends that text, which then comes to `add`. */
  close(): void;
  rename(from: string, message: Message): void;
  /** The agent's transcript will never have this reply. */
  cutOff(id: string): void;
  /** These were no messages of the conversation. */
  retract(ids: string[]): void;
}
