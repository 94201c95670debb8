import type { Answer, PendingRequest } from '../../protocol/requests.ts';

/** The requests that one session's agent waits on. The first answer wins. */
export class Requests {
  pending: PendingRequest[] = [];

  add(request: PendingRequest): void {
    this.pending = [...this.pending, request];
  }

  remove(id: string): void {
    this.pending = this.pending.filter((request) => request.id !== id);
  }

  get(id: string): PendingRequest {
    const request = this.pending.find((each) => each.id === id);
    if (!request) throw new Error('This request was already answered, or the agent withdrew it.');
    return request;
  }

  /** Checks an answer and takes its request off the list, before anything is awaited. */
  async answer(id: string, answer: Answer, deliver: () => Promise<void>): Promise<void> {
    const request = this.get(id);
    const choice = request.choices.find((each) => each.id === answer.choice);
    if (!choice) throw new Error(`"${answer.choice}" is not one of this request's choices.`);
    const open = choice.allows && request.questions?.find((question) => !question.optional && !answer.answers?.[question.id]?.some(Boolean));
    if (open) throw new Error(`This needs an answer: ${open.text}`);
    this.remove(id);
    await deliver().catch((error: unknown) => {
      this.pending = [request, ...this.pending];
      throw error;
    });
  }
}
