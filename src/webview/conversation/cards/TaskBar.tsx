import type { JSX } from 'preact';
import type { PlacedCard, TaskOutcome } from '../../../extension/protocol/links.ts';
import { count } from '../../../extension/protocol/text.ts';
import { costLabel } from '../../../extension/protocol/usage.ts';
import { ESTIMATE } from '../../controls/costNotes.ts';
import { insertText } from '../composer/draft.ts';
import { ask, showError, tell } from '../host.ts';
import { readOnly, view } from '../state.ts';

const OUTCOMES: TaskOutcome[] = ['waiting', 'failed', 'limited', 'interrupted', 'unknown', 'running', 'queued'];

function TotalCost({ cards }: { cards: PlacedCard[] }): JSX.Element | null {
  const costs = cards.flatMap(({ target }) => view.costs.value[target!.key] ?? []);
  if (!costs.length) return null;
  const priced = costs.flatMap(({ usd }) => usd ?? []);
  const usd = priced.length ? priced.reduce((a, b) => a + b) : null;
  const unpriced = costs.find((cost) => cost.unpriced)?.unpriced;
  return (
    <span class="cost" title={ESTIMATE}>
      {costLabel({ usd, unpriced })}
    </span>
  );
}

/** How the tasks of one call stand together, and what can be done with all of them. */
export function TaskBar({ group, cards }: { group: string; cards: PlacedCard[] }): JSX.Element {
  const byOutcome = Map.groupBy(cards, ({ task }) => task!.outcome);
  const finished = byOutcome.get('finished')?.length ?? 0;
  const others = OUTCOMES.flatMap((outcome) =>
    byOutcome.has(outcome) ? `${byOutcome.get(outcome)!.length} ${outcome}` : [],
  );
  const news = cards.filter(({ task }) => task!.isNews).length;
  const landable = cards.filter(({ task }) => task!.lands).map(({ target }) => target!.key);
  return (
    <div class="task-bar buttons">
      <progress aria-hidden="true" max={cards.length} value={finished} />
      <span class="grow" role="status">
        <strong>
          {finished} of {count(cards.length, 'task')} finished
        </strong>
        {others.length > 0 && <span class="muted"> · {others.join(', ')}</span>}
      </span>
      <TotalCost cards={cards} />
      {news > 0 && !readOnly.value && view.session.value.activity.value !== 'active' && (
        <button
          type="button"
          class="link-button"
          title="This session has not had them. Put them into its composer"
          onClick={() => void ask('useResults', { group }).then(insertText, showError)}
        >
          Use {count(news, 'Result')}
        </button>
      )}
      {cards.some(({ task }) => task!.pending || task!.outcome === 'queued') && (
        <button type="button" class="link-button" onClick={() => tell('stopTasks', { group })}>
          Stop All
        </button>
      )}
      {landable.length > 0 && (
        <button
          type="button"
          class="link-button"
          title={`Land the ${count(landable.length, 'finished task')} whose worktree has work`}
          onClick={() => tell('landCards', { keys: landable })}
        >
          Land All…
        </button>
      )}
    </div>
  );
}
