// How long a main thread kept everything else waiting, and what it did meanwhile.
import { bound } from './measure.ts';

/** All in milliseconds. What the parts leave of the whole went to waiting for the disk or for another thread. */
export interface Stall {
  ms: number;
  /** On a core, garbage collection included. */
  ran: number;
  collected: number;
  /** Ready to run, while other programs had the cores. */
  queued: number;
}

/** Source for the process under watch. `stalls.stop()` returns the latest that a timer has been since `stalls.start()`. */
export const WATCH_STALLS = `const stalls = (() => {
  const EVERY_MS = 10;
  let timer, longest, collections;
  const observer = new PerformanceObserver((list) => collections.push(...list.getEntries()));
  const read = () => {
    const [ran, queued] = require('fs').readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ');
    return { at: performance.now(), ran: ran / 1e6, queued: queued / 1e6 };
  };
  return {
    get running() { return !!timer; },
    start() {
      let last = read();
      [longest, collections] = [[last, last], []];
      observer.observe({ entryTypes: ['gc'] });
      timer = setInterval(() => {
        const now = read();
        if (now.at - last.at > longest[1].at - longest[0].at) longest = [last, now];
        last = now;
      }, EVERY_MS).unref();
    },
    stop() {
      timer = void clearInterval(timer);
      observer.disconnect();
      const [from, to] = longest;
      const within = collections.filter(({ startTime }) => startTime >= from.at && startTime < to.at);
      const collected = within.reduce((sum, { duration }) => sum + duration, 0);
      return { ms: Math.max(0, to.at - from.at - EVERY_MS), ran: to.ran - from.ran, queued: to.queued - from.queued, collected };
    },
  };
})();`;

/** Reports the longest of them. */
export function boundStall(what: string, ...stalls: Stall[]): void {
  const { ms, ran, collected, queued } = stalls.toSorted((a, b) => b.ms - a.ms)[0]!;
  const [own, garbage, others] = [ran, collected, queued].map(Math.round);
  bound(what, ms, 'ms', 50, `ran ${own} ms, collected garbage ${garbage} ms, waited ${others} ms for a core`);
}
