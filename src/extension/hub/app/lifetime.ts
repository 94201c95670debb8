import type { Feature } from '../features/feature.ts';
import type { Conversations } from '../runtime/conversations.ts';
import { isNeeded, LINGER_MS, releaseIdle } from '../runtime/idle.ts';
import type { Windows } from '../runtime/windows.ts';

const TICK_MS = 1000;

/** Decides when the hub ends: when no window is open and nothing runs or waits, or when a newer one is to take over. */
export class Lifetime {
  private retiring = false;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  /** `end` gets the words for any turn that it cuts off. */
  constructor(
    private readonly windows: Windows,
    private readonly conversations: Conversations,
    private readonly features: Feature[],
    private readonly end: (how: string) => void,
  ) {}

  retire(now: boolean): void {
    this.retiring = true;
    setImmediate(() => (now ? this.finish('Muster stopped the agent in order to update.') : this.tick()));
  }

  private tick(): void {
    const { aloneMs, lastContext } = this.windows;
    if (aloneMs > (lastContext?.settings.graceSeconds ?? Infinity) * 1000)
      return this.finish('Muster stopped the agent, because no window had been open for muster.gracePeriodSeconds.');
    releaseIdle(this.conversations, aloneMs);
    if (!this.retiring && aloneMs <= LINGER_MS) return;
    if (!this.conversations.all().some(isNeeded) && !this.features.some((feature) => feature.busy?.(this.retiring)))
      this.finish('Muster stopped.');
  }

  private finish(how: string): void {
    clearInterval(this.timer);
    if (this.retiring) for (const { tell } of this.windows.all()) tell.retiring();
    this.end(how);
  }
}
