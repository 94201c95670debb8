import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import type { PlacedCard } from '../../../extension/protocol/links.ts';
import { statusOf } from '../../../extension/protocol/status.ts';
import { baseName } from '../../../extension/protocol/text.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { StatusChip } from '../../controls/StatusChip.tsx';
import { tell } from '../host.ts';
import { agentNamed } from '../state.ts';

/** The card that was last revealed. */
export const revealed = signal<string | null>(null);

function Card({ card }: { card: PlacedCard }): JSX.Element {
  const { target } = card;
  const { label, icon } = agentNamed(card.agent);
  const title = target?.title ?? card.title;
  const open = (beside: boolean) => () => target && tell('openSession', { key: target.key, beside });
  const blocked = target?.wait && target.wait.reason !== 'finished' ? target.wait.text : undefined;
  return (
    <section class={`card card-${target ? statusOf(target) : 'unavailable'}${revealed.value === card.id ? ' lit' : ''}`} aria-label={`Linked session: ${title}`} data-card-id={card.id}>
      <div class="line">
        <Icon name={icon} />
        <button type="button" class="card-title ellipsis" title="Open Session" disabled={!target} onClick={open(false)}>{title}</button>
        <span class="grow" />
        <StatusChip session={target} />
      </div>
      <div class="card-preview ellipsis">{blocked ?? target?.preview ?? card.detail ?? '\u00a0'}</div>
      <div class="line">
        <span class="ellipsis grow muted card-where" title={card.workdir}>
          {[label, target?.host, baseName(target?.workdir ?? card.workdir), target?.branch, card.position === null && 'its message is gone'].filter(Boolean).join(' · ')}
        </span>
        <span class="tools">
          <IconButton icon="go-to-file" label="Open Session" disabled={!target} onClick={open(false)} />
          <IconButton icon="split-horizontal" label="Open in New Tab" disabled={!target} onClick={open(true)} />
          <IconButton icon="close" label="Remove Card" onClick={() => tell('removeCard', { id: card.id })} />
        </span>
      </div>
    </section>
  );
}

/** Adjacent cards share a grid, so that many read as a dashboard. */
export function CardGroup({ cards }: { cards: PlacedCard[] }): JSX.Element {
  return <div class="cards">{cards.map((card) => <Card key={card.id} card={card} />)}</div>;
}
