import { type Json, obj } from '../../protocol/json.ts';
import { within } from '../base/timing.ts';
import type { Wire } from './agentProcess.ts';

export const answered = (reply: Promise<Json>, label: string, what: string): Promise<Json> =>
  within(120_000, reply, `${label} did not answer "${what}" within two minutes.`);

/** Requests to an agent that await its reply. All fail when the agent goes. */
export class Calls {
  private readonly waiting = new Map<string, PromiseWithResolvers<Json>>();
  private count = 0;
  private failure?: Error;

  constructor(
    private readonly wire: Wire,
    private readonly label: string,
  ) {
    void wire.ended.then((how) => {
      this.failure = new Error(how);
      for (const call of this.waiting.values()) call.reject(this.failure);
    });
  }

  make(what: string, envelope: (id: string) => object): Promise<Json> {
    if (this.failure) return Promise.reject(this.failure);
    const id = `muster-${++this.count}`;
    const call = Promise.withResolvers<Json>();
    this.waiting.set(id, call);
    this.wire.write(envelope(id));
    return answered(call.promise, this.label, what).finally(() => this.waiting.delete(id));
  }

  /** `code` is the agent's own for the error, and becomes its cause. */
  settle(id: unknown, result: unknown, error: string | undefined, code?: unknown): void {
    const call = this.waiting.get(String(id));
    if (error === undefined) call?.resolve(obj(result));
    else call?.reject(new Error(`${this.label}: ${error}`, { cause: code }));
  }
}
