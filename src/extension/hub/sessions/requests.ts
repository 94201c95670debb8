import { nanoid } from 'nanoid';
import type { Answer, PendingRequest } from '../../protocol/requests.ts';

/** The requests that one session waits on: its agent's, and Muster's own. The first answer wins. */
export class Requests {
  pending: PendingRequest[] = [];
  private readonly own = new Map<string, (answer: Answer | undefined) => void>();

  add(request: PendingRequest): void {
    this.pending = [...this.pending, request];
  }

  /** Asks in Muster's own name. `answer` is undefined if the request is withdrawn. */
  ask(request: Omit<PendingRequest, 'id' | 'at'>): { id: string; answer: Promise<Answer | undefined> } {
    const id = nanoid();
    this.add({ ...request, id, at: Date.now() });
    return { id, answer: new Promise((resolve) => this.own.set(id, resolve)) };
  }

  patch(id: string, change: Partial<PendingRequest>): void {
    this.pending = this.pending.map((request) => (request.id === id ? { ...request, ...change } : request));
  }

  remove(id: string, answer?: Answer): void {
    this.pending = this.pending.filter((request) => request.id !== id);
    this.own.get(id)?.(answer);
    this.own.delete(id);
  }

  withdraw(which: 'all' | 'own'): void {
    for (const { id } of this.pending) if (which === 'all' || this.own.has(id)) this.remove(id);
  }

  get(id: string): PendingRequest {
    const request = this.pending.find((each) => each.id === id);
    if (!request) throw new Error('This request was already answered, or the agent withdrew it.');
    return request;
  }

  /** Checks an answer and takes its request off the list, before anything is awaited. */
  async answer(id: string, answer: Answer, toAgent: () => Promise<void>): Promise<void> {
    const request = this.get(id);
    const choice = request.choices.find((each) => each.id === answer.choice);
    if (!choice) throw new Error(`"${answer.choice}" is not one of this request's choices.`);
    const open =
      choice.allows &&
      request.questions?.find((question) => !question.optional && !answer.answers?.[question.id]?.some(Boolean));
    if (open) throw new Error(`This needs an answer: ${open.text}`);
    const isOwn = this.own.has(id);
    this.remove(id, answer);
    if (isOwn) return;
    await toAgent().catch((error: unknown) => {
      this.pending = [request, ...this.pending];
      throw error;
    });
  }
}
