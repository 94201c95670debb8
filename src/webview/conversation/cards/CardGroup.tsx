import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { memo } from 'preact/compat';
import { useState } from 'preact/hooks';
import { totalsLabel } from '../../../extension/protocol/changes.ts';
import type { PlacedCard } from '../../../extension/protocol/links.ts';
import { isBlocking, type SessionRow } from '../../../extension/protocol/session.ts';
import { statusOf, waitLabel } from '../../../extension/protocol/status.ts';
import { baseName, capitalized, count } from '../../../extension/protocol/text.ts';
import { RequestCard } from '../../calls/RequestCard.tsx';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { StatusChip } from '../../controls/StatusChip.tsx';
import { ReviewerChanged } from '../changes/Remarks.tsx';
import { Lines } from '../changes/TurnChanges.tsx';
import { insertText } from '../composer/draft.ts';
import { insertMention } from '../composer/Mentions.tsx';
import { ask, showError, tell } from '../host.ts';
import { requestActions } from '../requests.ts';
import { agentNamed, readOnly } from '../state.ts';
import { toggle, toggled } from '../transcript/navigation.ts';
import type { CardRow } from '../transcript/rows.ts';
import { SessionCost } from '../usage/Cost.tsx';
import { Findings } from './Findings.tsx';
import { TaskBar } from './TaskBar.tsx';

/** The card that was last revealed. */
export const revealed = signal<string | null>(null);

/** With more cards than this, a request opens on a click, so that the grid holds still. */
const FEW_CARDS = 2;

function Offer({
  id,
  target,
  asking,
  onAsk,
}: {
  id: string;
  target: SessionRow;
  asking: boolean;
  onAsk(): void;
}): JSX.Element | null {
  const offer = (label: string, run: () => void, title?: string): JSX.Element => (
    <button type="button" class="link-button" title={title} onClick={run}>
      {label}
    </button>
  );
  if (target.request) return offer(asking ? 'Hide Request' : 'Answer…', onAsk);
  const { reason, resetsAt = 0, continues } = target.wait ?? {};
  if (continues) return null;
  if (resetsAt > Date.now())
    return offer('Continue at Reset', () => tell('run', { action: 'continueAtReset', linkedKey: target.key }));
  if (reason === 'budget') return offer('Go On', () => tell('run', { action: 'passBudget', linkedKey: target.key }));
  if (target.queuePaused) return offer('Try Again', () => tell('retryCard', { id }));
  if (!target.finished || readOnly.value) return null;
  return offer(
    'Use Answer',
    () => void ask('cardAnswer', { id }).then(insertText, showError),
    'Put its final answer into this composer',
  );
}

function Rounds({ text, state }: NonNullable<PlacedCard['rounds']>): JSX.Element {
  return (
    <div class={`line rounds rounds-${state}`} role="status">
      <Icon name={state === 'running' ? 'sync' : state === 'clean' ? 'pass-filled' : 'warning'} />
      <span class="grow">{text}</span>
      {state === 'running' && (
        <button type="button" class="link-button" onClick={() => tell('stopRounds', {})}>
          Stop
        </button>
      )}
    </div>
  );
}

const Card = memo(({ card, compact }: { card: PlacedCard; compact: boolean }): JSX.Element => {
  const { id, target } = card;
  const [flipped, setFlipped] = useState(false);
  const listing = !!toggled.value.get(id);
  const { label, icon } = agentNamed(card.agent);
  const title = target?.title ?? card.title;
  const open = (beside: boolean) => () => target && tell('openSession', { key: target.key, beside });
  const request = compact === flipped ? target?.request : undefined;
  const preview = target?.wait?.resetsAt
    ? waitLabel(target.wait)
    : isBlocking(target?.wait)
      ? target?.wait?.text
      : (target?.preview ?? card.detail);
  const unseen = target?.wait?.reason === 'finished' ? waitLabel(target.wait) : undefined;
  const classes = [
    'card',
    `card-${target ? statusOf(target) : 'unavailable'}`,
    card.task && (card.task.outcome !== 'finished' || card.task.landing === 'Did not land') && 'unfinished',
    revealed.value === id && 'lit',
    (request ?? (listing && card.findings?.length)) && 'wide',
  ];
  return (
    <section class={classes.filter(Boolean).join(' ')} aria-label={`Linked session: ${title}`} data-card-id={id}>
      <div class="line">
        <Icon name={icon} />
        <button type="button" class="card-title ellipsis" title={title} disabled={!target} onClick={open(false)}>
          {title}
        </button>
        <span class="grow" />
        {card.task?.landing === 'Did not land' && <Icon name="warning" />}
        <StatusChip
          session={target}
          still
          brief
          atRest={card.task ? (card.task.landing ?? capitalized(card.task.outcome)) : unseen}
        />
      </div>
      {request && target ? (
        <RequestCard
          key={request.id}
          request={request}
          actions={requestActions(request.id, target.key)}
          showsSaid
          onAnswer={(answer) => ask('answerCard', { id, requestId: request.id, answer })}
        />
      ) : (
        <div class="card-preview ellipsis" title={preview}>
          {preview ?? '\u00a0'}
        </div>
      )}
      {card.rounds && <Rounds {...card.rounds} />}
      {target?.review && !request && (
        <Findings
          review={target.review}
          findings={card.findings ?? []}
          open={listing}
          onToggle={() => toggle([[id, !listing]])}
        />
      )}
      {target && !request && <ReviewerChanged session={target} />}
      <div class="line card-foot">
        <span class="ellipsis grow muted" title={card.workdir}>
          {[
            label,
            target?.host,
            baseName(target?.worktree ? target.project : (target?.workdir ?? card.workdir)),
            target?.branch,
            card.position === null && 'its message is gone',
          ]
            .filter(Boolean)
            .join(' · ')}
        </span>
        {target && <SessionCost of={target.key} />}
        {target?.changes && (
          <button
            type="button"
            class="card-changes"
            title={`Show Changed Files: ${totalsLabel(target.changes)}`}
            onClick={() => tell('run', { action: 'showChanges', scope: 'session', linkedKey: target.key })}
          >
            <span class="muted">{count(target.changes.files, 'file')}</span> <Lines {...target.changes} />
          </button>
        )}
        {target && <Offer id={id} target={target} asking={!!request} onAsk={() => setFlipped(!flipped)} />}
        <span class="tools">
          {!readOnly.value && (
            <IconButton
              icon="mention"
              label="Mention"
              disabled={!target?.id}
              onClick={() => target && insertMention(target.key)}
            />
          )}
          <IconButton icon="go-to-file" label="Open Session" disabled={!target} onClick={open(false)} />
          <IconButton icon="split-horizontal" label="Open to the Side" disabled={!target} onClick={open(true)} />
          <IconButton icon="close" label="Remove Card" onClick={() => tell('removeCard', { id })} />
        </span>
      </div>
    </section>
  );
});

/** Adjacent cards share a grid, so that many read as a dashboard. */
export function CardGroup({ cards, among, continues }: CardRow): JSX.Element {
  const group = cards[0]?.task?.group;
  return (
    <div class={continues ? 'cards continued' : 'cards'}>
      {group && <TaskBar group={group} cards={cards} />}
      {cards.map((card) => (
        <Card key={card.id} card={card} compact={among > FEW_CARDS} />
      ))}
    </div>
  );
}
