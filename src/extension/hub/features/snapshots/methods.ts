import { deleteDatabase, isDamage } from '../../base/database.ts';
import { Snapshots } from './snapshots.ts';
import { Store } from './store.ts';

type Method = (...args: unknown[]) => unknown;

/** The methods of `Snapshots`, on a store that is replaced by an empty one if it turns out to be damaged. */
export function snapshotMethods(file: string): Record<string, Method> {
  let store = new Store(file);
  let snapshots = new Snapshots(store);
  const running = new Set<Promise<unknown>>();

  async function run(name: string, args: unknown[], retries = true): Promise<unknown> {
    const used = store;
    try {
      return await (Reflect.get(snapshots, name) as Method).apply(snapshots, args);
    } catch (error) {
      if (!retries || (!isDamage(error) && used === store)) throw error;
      if (used === store) {
        store.close();
        deleteDatabase(file);
        snapshots = new Snapshots((store = new Store(file)));
      }
      return run(name, args, false);
    }
  }

  async function call(name: string, args: unknown[]): Promise<unknown> {
    // Tidying runs alone, since it would delete contents that a call in progress has stored.
    if (name === 'tidy') while (running.size) await Promise.allSettled(running);
    const result = run(name, args);
    running.add(result);
    return result.finally(() => running.delete(result));
  }

  const names = Object.getOwnPropertyNames(Snapshots.prototype);
  return Object.fromEntries(names.map((name) => [name, (...args: unknown[]) => call(name, args)]));
}
