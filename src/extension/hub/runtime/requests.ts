import { nanoid } from 'nanoid';
import type { Message } from '../../protocol/message.ts';
import type { Answer, Choice, PendingRequest } from '../../protocol/requests.ts';
import type { Remote } from '../../protocol/rpc.ts';
import type { ReaderMethods, TranscriptRef } from '../history/readerProtocol.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Answers, Fate } from './answers.ts';

const SAID_CHARACTERS = 4000;

/** The choice that an answer makes. Throws unless the answer fits the request. */
export function checkedChoice(request: PendingRequest, answer: Answer): Choice {
  const choice = request.choices.find((each) => each.id === answer.choice);
  if (!choice) throw new Error(`"${answer.choice}" is not one of this request's choices.`);
  const open =
    choice.allows &&
    request.questions?.find((question) => !question.optional && !answer.answers?.[question.id]?.some(Boolean));
  if (open) throw new Error(`This needs an answer: ${open.text}`);
  return choice;
}

/** What the agent said last in the turn that `messages` end with. */
export function lastSaid(messages: Message[]): string | undefined {
  const turn = messages.slice(messages.findLastIndex(({ kind }) => kind === 'user') + 1);
  const end = turn.findLastIndex(({ kind }) => kind === 'assistant');
  const start = turn.findLastIndex(({ kind }, index) => kind === 'tool' && index < end) + 1;
  const said = turn
    .slice(start, end + 1)
    .flatMap(({ kind, text }) => (kind === 'assistant' ? text.trim() : []))
    .join('\n\n');
  return said.length > SAID_CHARACTERS ? `…${said.slice(-SAID_CHARACTERS).toWellFormed()}` : said || undefined;
}

/** A request from before Muster joined comes without its call and the words before it, which the transcript has. */
export async function contextOf(
  { call, callId, questions }: PendingRequest,
  reader: Remote<ReaderMethods>,
  ref: TranscriptRef,
): Promise<Pick<PendingRequest, 'call' | 'said'>> {
  const message = callId && !call && !questions ? await reader.message(ref, callId) : undefined;
  const { total } = await reader.locate(ref, []);
  return {
    call: message?.kind === 'tool' ? message : call,
    said: lastSaid(await reader.range(ref, Math.max(0, total - 20), 20)),
  };
}

/** The requests that one session waits on: its agent's, and Muster's own. The first answer wins. */
export class Requests {
  pending: PendingRequest[] = [];
  private readonly own = new Map<string, (answer: Answer | undefined) => void>();

  /** The calls that asked in the running turn. One that was withdrawn may still run. */
  private readonly askedInTurn = new Set<string | undefined>();

  constructor(
    private readonly key: string,
    private readonly list: SessionList,
    private readonly answers: Answers,
  ) {}

  isOpen(callId: string): boolean {
    return this.askedInTurn.has(callId) || this.pending.some((request) => request.callId === callId);
  }

  /** Adds a request. `fate` is the outcome recorded for its tool call until the request is answered in Muster. */
  add(request: PendingRequest, fate: Fate): void {
    this.askedInTurn.add(request.callId);
    this.set([...this.pending, request]);
    this.noteFate(request, fate);
  }

  /** Asks in Muster's own name. The answer is undefined if the request is withdrawn, as it is by `signal`. */
  ask(request: Omit<PendingRequest, 'id' | 'at'>, signal: AbortSignal): Promise<Answer | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    const id = nanoid();
    this.add({ ...request, id, at: Date.now() }, 'unanswered');
    signal.addEventListener('abort', () => this.remove(id));
    return new Promise((resolve) => this.own.set(id, resolve));
  }

  patch(id: string, change: Partial<PendingRequest>): void {
    this.set(this.pending.map((request) => (request.id === id ? { ...request, ...change } : request)));
  }

  remove(id: string, answer?: Answer): void {
    this.set(this.pending.filter((request) => request.id !== id));
    this.own.get(id)?.(answer);
    this.own.delete(id);
  }

  withdraw(which: 'all' | 'own'): void {
    this.askedInTurn.clear();
    for (const { id } of this.pending) if (which === 'all' || this.own.has(id)) this.remove(id);
  }

  get(id: string): PendingRequest {
    const request = this.pending.find((each) => each.id === id);
    if (!request) throw new Error('This request was already answered, or the agent withdrew it.');
    return request;
  }

  /** Answers a request. The request leaves the list before any await, so that a second answer is refused. */
  async answer(id: string, answer: Answer, toAgent: () => Promise<void>): Promise<void> {
    const request = this.get(id);
    const [{ allows }, isMusters] = [checkedChoice(request, answer), this.own.has(id)];
    this.remove(id, answer);
    if (!isMusters)
      await toAgent().catch((error: unknown) => {
        this.set([request, ...this.pending]);
        throw error;
      });
    this.noteFate(request, allows ? 'allowed' : 'denied');
  }

  private set(pending: PendingRequest[]): void {
    this.pending = pending;
    this.list.touch(this.key);
  }

  private noteFate({ callId }: PendingRequest, fate: Fate): void {
    if (callId) this.answers.note(this.list.get(this.key), callId, fate);
    this.list.touch(this.key);
  }
}
