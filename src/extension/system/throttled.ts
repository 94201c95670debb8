/** Runs `work` at once if it has not run in the last `ms`, and otherwise once when that time is up. */
export function throttled(ms: number, work: () => void): () => void {
  let waiting = false;
  let last = -Infinity;
  const run = (): void => {
    waiting = false;
    last = performance.now();
    work();
  };
  return () => {
    if (waiting) return;
    waiting = true;
    const delay = last + ms - performance.now();
    if (delay > 0) setTimeout(run, delay);
    else setImmediate(run);
  };
}
