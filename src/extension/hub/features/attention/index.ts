// What needs the person: who is notified of it, and what they have already seen.
import { throttled } from '../../../system/throttled.ts';
import type { Daemons } from '../../runtime/daemons.ts';
import type { States } from '../../runtime/states.ts';
import type { Windows } from '../../runtime/windows.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Seen } from '../../sessions/seen.ts';
import type { Feature } from '../feature.ts';
import { Notifier, type Notify } from './notifier.ts';
import { SeenTracker } from './seenTracker.ts';

export type { Notify } from './notifier.ts';

export function attentionFeature(
  list: SessionList,
  seen: Seen,
  states: States,
  windows: Windows,
  daemons: Daemons,
): Feature & { notify: Notify } {
  const notifier = new Notifier(list, windows);
  const seenTracker = new SeenTracker(list, seen, windows, daemons);
  const dirty = new Set<string>();
  const lookSoon = throttled(0, () => {
    const keys = [...dirty].filter((key) => list.find(key));
    dirty.clear();
    for (const state of keys.map((key) => states.of(key))) {
      seenTracker.look(state);
      notifier.look(state);
    }
  });
  const look = (keys: string[]): void => {
    for (const key of keys) dirty.add(key);
    lookSoon();
  };
  list.on('changed', (key, what) => what !== 'preview' && look([key]));

  return {
    notify: notifier.notify,
    methods: (window) => ({
      setPresence(presence) {
        if (presence.focused || window.presence.focused) window.focusedAt = Date.now();
        window.presence = presence;
        look([...presence.visible, ...seenTracker.unseenInTerminals]);
      },
    }),
    intents: { markSeen: ({ key }) => seen.dismissAll(key) },
    start: ({ rowOf }) => notifier.start(rowOf),
    stop: () => notifier.finish(),
  };
}
