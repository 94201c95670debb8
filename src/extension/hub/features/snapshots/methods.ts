import { Snapshots } from './snapshots.ts';
import { Store } from './store.ts';

type Method = (...args: unknown[]) => unknown;

/** The methods of `Snapshots`. Tidying runs alone, since it would delete contents that a call in progress has stored. */
export function snapshotMethods(file: string): Record<string, Method> {
  const snapshots = new Snapshots(new Store(file));
  const running = new Set<Promise<unknown>>();
  const methods: Record<string, Method> = {};
  for (const name of Object.getOwnPropertyNames(Snapshots.prototype)) {
    const run = async (args: unknown[]): Promise<unknown> =>
      (Reflect.get(snapshots, name) as Method).apply(snapshots, args);
    methods[name] = async (...args) => {
      if (name === 'tidy') while (running.size) await Promise.allSettled(running);
      const call = run(args);
      running.add(call);
      return call.finally(() => running.delete(call));
    };
  }
  return methods;
}
