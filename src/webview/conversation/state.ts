import { computed, type ReadonlySignal, signal } from '@preact/signals';
import { type AgentInfo, allows, refusalOf } from '../../extension/protocol/session.ts';
import { type Channel, receive, type Update, type ViewFields } from '../../extension/protocol/view.ts';
import { pathFrom } from '../calls/paths.ts';

const channel = signal<Channel | undefined>(undefined);

export const loaded = computed(() => channel.value !== undefined);
export const messages = computed(() => channel.value?.state.messages ?? []);
export const offline = signal<string | null>(null);

/** Each field is a signal of its own, so that a token redraws only its message. Read them only once `loaded`. */
export const view = new Proxy(
  {},
  {
    get: (signals: Record<string, ReadonlySignal<unknown>>, name: keyof ViewFields) =>
      (signals[name] ??= computed(() => channel.value?.state.fields[name])),
  },
) as unknown as { readonly [K in keyof ViewFields]: ReadonlySignal<ViewFields[K]> };

/** The id that each message was first shown under. Its row keeps that as its key, and so is not rebuilt. */
const firstIds = new Map<string, string>();
export const rowKeyOf = (id: string): string => firstIds.get(id) ?? id;

/** False on a gap, after which the page must subscribe again. */
export function applyUpdate(update: Update): boolean {
  const next = receive(channel.value, update);
  if (next === 'gap') return false;
  if ('delta' in update) for (const [from, to] of update.delta.renamed ?? []) firstIds.set(to, rowKeyOf(from));
  channel.value = next;
  return true;
}

export const agentNamed = (name: string): AgentInfo =>
  view.agents.value.find((each) => each.name === name) ?? { name, label: name, icon: 'agent', lacks: {} };
export const agent = computed(() => agentNamed(view.session.value.agent));
export const workdir = computed(() => view.session.value.workdir);
export const sessionKey = computed(() => view.session.value.key);

/** A turn is under way, whoever runs it. */
export const inTurn = computed(() => {
  const { process, activity } = view.session.value;
  return (
    process.value === 'launching' ||
    (process.value === 'running' && activity.value !== 'idle' && activity.value !== 'error')
  );
});

/** A path as it reads from the session's folder. */
export const shortPath = (path: string): string => pathFrom(workdir.value, path);

export const canFork = computed(() => allows(view.session.value, 'fork'));

/** Why this conversation has no composer, if it has none. */
export const readOnly = computed(() => refusalOf(view.session.value, 'prompt')?.reason);
