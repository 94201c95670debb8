import type { JSX } from 'preact';
import { statusLabel, statusOf } from '../../../extension/protocol/status.ts';
import { Icon } from '../../controls/Icon.tsx';
import { StatusIcon } from '../../controls/StatusChip.tsx';
import { tell } from '../host.ts';
import { view } from '../state.ts';
import { revealCard } from './reveal.ts';

const URGENCY = ['approval', 'error', 'active', 'running', 'launching'];

/**
 * Keeps in sight the sessions that this one came from, and the linked ones that run or wait. It is there whenever the
 * conversation has cards, since its coming and going would move the transcript.
 */
export function Strip(): JSX.Element | null {
  const [cards, predecessors] = [view.cards.value, view.predecessors.value];
  if (!cards.length && !predecessors.length) return null;
  const busy = URGENCY.flatMap((status) =>
    cards.flatMap(({ id, target }) => (target && statusOf(target) === status ? [{ id, target }] : [])),
  );
  const rest = cards.filter((card) => !busy.some(({ id }) => id === card.id));
  return (
    <nav class="strip line" aria-label="Related sessions">
      {predecessors.map(({ key, title }) => (
        <button
          key={key}
          type="button"
          class="line status"
          title="Open this earlier session"
          onClick={() => tell('openSession', { key })}
        >
          <Icon name="history" />
          <span class="ellipsis">{title}</span>
        </button>
      ))}
      {busy.map(({ id, target }) => (
        <button
          key={id}
          type="button"
          class={`line status status-${statusOf(target)}`}
          title={`${statusLabel(target)}. Show its card`}
          onClick={() => revealCard(id)}
        >
          <StatusIcon status={statusOf(target)} still />
          <span class="hidden-label">{statusLabel(target)}: </span>
          <span class="ellipsis">{target.title}</span>
        </button>
      ))}
      {rest.length > 0 && (
        <button
          type="button"
          class="line status rest"
          title="Show the latest of these cards"
          onClick={() => revealCard(rest.at(-1)!.id)}
        >
          <Icon name="link" />
          {rest.length} {busy.length > 0 && 'more '}linked
        </button>
      )}
    </nav>
  );
}
