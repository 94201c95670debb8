import { signal } from '@preact/signals';
import { coalesced } from '../../extension/protocol/async.ts';
import type { MapData, MapFilter, MapSession } from '../../extension/protocol/map.ts';
import type { AgentInfo } from '../../extension/protocol/session.ts';
import { STATUS_LABELS, statusLabel } from '../../extension/protocol/status.ts';
import { messageOf } from '../../extension/protocol/text.ts';
import { call } from '../controls/bridge.ts';

export const data = signal<MapData | null>(null);
export const filter = signal<MapFilter>({ text: '', agent: '', machine: '', state: '' });
/** Undefined is now. */
export const time = signal<number | undefined>(undefined);
export const selected = signal<string | null>(null);
export const failure = signal<string | null>(null);

export const fail = (error: unknown): void => void (failure.value = messageOf(error));

export const redraw = coalesced(() =>
  call('draw', { filter: filter.peek(), at: time.peek() }).then(
    (result) => void (data.value = result as MapData),
    fail,
  ),
);

export const showNeedsYou = (): void => void call('showNeedsYou', {}).catch(fail);

export const agentOf = (name: string): Pick<AgentInfo, 'label' | 'icon'> =>
  data.peek()?.agents.find((agent) => agent.name === name) ?? { label: name, icon: 'agent' };

export function stateOf({ row, status, needsYou, stale, archived }: MapSession): string {
  const label = row?.wait?.reason === 'finished' ? 'Finished' : row ? statusLabel(row) : STATUS_LABELS[status];
  return [
    needsYou && status !== 'approval' && status !== 'error' ? 'Needs you' : label,
    stale && 'stale',
    archived && 'archived',
  ]
    .filter(Boolean)
    .join(', ');
}

export const clockTime = (at: number): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
