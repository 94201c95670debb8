import type { CallOptions, HubMethods, ListChange, WindowContext } from '../../protocol/hub.ts';
import { checked, pageIntents, type SessionIntent, sessionIntents } from '../../protocol/intents.ts';
import type { Local } from '../../protocol/rpc.ts';
import { logError } from '../base/log.ts';
import type { IntentContext, PublishRow } from '../features/feature.ts';
import type { EditorWindow } from '../runtime/windows.ts';
import type { View } from '../views/view.ts';
import type { Wired } from './wiring.ts';

type Handler = (context: IntentContext, args: unknown) => unknown;

/** What one window may call once it has shown the secret, and what to do when it has gone. */
export function methodsFor(
  { db, list, places, windows, conversations, features, rows, feed, newView }: Wired,
  window: EditorWindow,
): { methods: Partial<Local<HubMethods>>; dispose(): void } {
  const views = new Map<string, View>();
  const onList = (change: ListChange): void => window.tell.listChanged(change);
  const handlers: Record<string, Handler> = Object.assign({}, ...features.map(({ intents }) => intents));
  const publishRow: PublishRow = (key) => feed.flush().then(() => rows.of(key));

  async function setContext(context: WindowContext): Promise<string[]> {
    const { all, problems } = await windows.configure(window, context);
    const ofFeatures = features.flatMap((feature) => feature.configure?.(context, window) ?? []);
    onList({ agents: all.map(({ info }) => info) });
    list.emit('overview');
    return [...problems, ...ofFeatures];
  }

  async function act(key: string, name: SessionIntent, args: unknown, how: CallOptions = {}): Promise<unknown> {
    if (!Object.hasOwn(handlers, name)) throw new Error(`Unknown intent ${name}`);
    const context = {
      key: list.get(key).key,
      window,
      caller: window.caller(how),
      unattended: !!how.unattended,
      publishRow,
    };
    const result = await handlers[name]!(context, checked<unknown>(sessionIntents[name], args));
    // A page hears of the change through its view. Anything else reads the list as soon as the call returns.
    if (how.unattended || !Object.hasOwn(pageIntents, name)) await feed.flush();
    return result;
  }

  const methods: Partial<Local<HubMethods>> = {
    setContext,
    async attach(context) {
      const problems = await setContext(context);
      await feed.subscribe(onList);
      places
        .swept()
        .then(() => conversations.reconcile())
        .then(() => feed.flush())
        .then(() => windows.all().includes(window) && windows.emit('ready', window))
        .catch(logError);
      return [...db.notices.splice(0), ...problems];
    },
    settled: () => places.swept().then(() => feed.flush()),
    async checkAgain() {
      windows.emit('recheck');
      await places.sweep();
      await feed.flush();
    },
    act: act as Local<HubMethods>['act'],
    async subscribe(epoch, key, anchorId) {
      if (!list.find(key)) await places.swept();
      const view = newView(key, epoch, window.tell.viewUpdated);
      views.set(epoch, view);
      await view.open(anchorId);
    },
    unsubscribe(epoch) {
      views.get(epoch)?.dispose();
      views.delete(epoch);
    },
    move: (epoch, move) => views.get(epoch)?.move(move) ?? null,
  };

  return {
    methods: Object.assign(methods, ...features.map((feature) => feature.methods?.(window, publishRow))),
    dispose() {
      feed.unsubscribe(onList);
      for (const view of views.values()) view.dispose();
    },
  };
}
