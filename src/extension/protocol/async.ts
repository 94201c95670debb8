/** Runs `work` once at a time. A call in mid-run gets one further run, which it shares with all others that wait. */
export function coalesced(work: () => Promise<void>): () => Promise<void> {
  let running: Promise<void> | undefined;
  let next: Promise<void> | undefined;
  const run = (): Promise<void> => {
    if (!running) return (running = work().finally(() => (running = undefined)));
    const again = (): Promise<void> => {
      next = undefined;
      return run();
    };
    return (next ??= running.then(again, again));
  };
  return run;
}

/** Returns a function that runs its tasks one after another. */
export function serial(): <T>(task: () => Promise<T> | T) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (task) => {
    const result = last.then(task);
    last = result.catch(() => {});
    return result;
  };
}
