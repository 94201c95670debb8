import type { Peer } from '../runtime/windows.ts';

/** Long enough for a window to reload. */
const LINGER_MS = 10_000;
const PING_MS = 10_000;
const TICK_MS = 1000;
const DEFAULT_GRACE_SECONDS = 300;

/** Decides when the hub ends: when no window needs it any more, or when a newer one is to take over. */
export class Lifetime {
  private graceMs = DEFAULT_GRACE_SECONDS * 1000;
  private lastCompany = performance.now();
  private lastPing = performance.now();
  private retiring = false;
  private readonly timer = setInterval(() => this.tick(), TICK_MS);

  constructor(
    readonly peers: Set<Peer>,
    private readonly busy: () => boolean,
    private readonly end: () => void,
  ) {}

  retire(now: boolean): void {
    this.retiring = true;
    setImmediate(() => (now ? this.finish() : this.tick()));
  }

  leave(peer: Peer): void {
    this.tick();
    this.peers.delete(peer);
  }

  private tick(): void {
    const now = performance.now();
    for (const peer of this.peers) {
      if (peer.context) this.graceMs = peer.context.settings.graceSeconds * 1000;
      if (peer.present) this.lastCompany = now;
      if (now - this.lastPing > PING_MS) peer.ping();
    }
    if (now - this.lastPing > PING_MS) this.lastPing = now;
    const alone = now - this.lastCompany;
    if (alone > this.graceMs || ((this.retiring || alone > LINGER_MS) && !this.busy())) this.finish();
  }

  private finish(): void {
    clearInterval(this.timer);
    if (this.retiring) for (const peer of this.peers) peer.tell.retiring();
    this.end();
  }
}
