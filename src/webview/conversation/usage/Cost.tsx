import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ago } from '../../../extension/protocol/text.ts';
import {
  cacheShare,
  type Cost,
  costLabel,
  hasReset,
  limitLabel,
  NEAR_LIMIT_PERCENT,
  shortNumber,
} from '../../../extension/protocol/usage.ts';
import { ESTIMATE, unpricedNote } from '../../controls/costNotes.ts';
import { ask, tell } from '../host.ts';
import { sessionKey, view } from '../state.ts';

/** What stands behind a figure, in lines. */
const costDetails = (cost: Cost & { side?: Cost }): string =>
  [
    `${shortNumber(cost.input + cost.cacheRead + cost.cacheWrite)} tokens in, ${Math.round(cacheShare(cost) * 100)}% from the cache, and ${cost.atLeast ? 'at least ' : ''}${shortNumber(cost.output)} out`,
    cost.side && `Of this, side work: ${costLabel(cost.side)}`,
    unpricedNote(cost),
    cost.usd !== null && ESTIMATE,
  ]
    .filter(Boolean)
    .join('\n');

export function SessionCost({ of }: { of: string }): JSX.Element | null {
  const cost = view.costs.value[of];
  return cost ? (
    <span class="cost" title={costDetails(cost)}>
      {costLabel(cost)}
    </span>
  ) : null;
}

/** A prompt that scrolls back into view shows its last figure at once. */
const turnCosts = new Map<string, Cost | null>();

/** What the turn of a prompt has cost. The figure is drawn by a style, so that it is never copied or found with the prompt. */
export function TurnCost({ promptId }: { promptId: string }): JSX.Element | null {
  const [cost, setCost] = useState(turnCosts.get(promptId));
  const session = view.costs.value[sessionKey.value];
  useEffect(() => {
    if (!session) return;
    ask('turnCost', { promptId }).then(
      (found) => setCost(turnCosts.set(promptId, found).get(promptId)),
      () => {},
    );
  }, [promptId, JSON.stringify(session)]);
  if (!cost) return null;
  return (
    <span
      class="turn-cost"
      role="img"
      aria-label={`This turn: ${costLabel(cost)}`}
      title={`This turn: ${costDetails(cost)}`}
      data-cost={costLabel(cost)}
    />
  );
}

/** Under the composer: how full the context is, and how much of the plan is used. */
export function UsageLine(): JSX.Element {
  const [context, now] = [view.context.value, Date.now()];
  const limits = view.limits.value.filter((limit) => !hasReset(limit, now));
  return (
    <span class="usage muted">
      {context && (
        <span title={`${shortNumber(context.used)} of ${shortNumber(context.size)} tokens`}>
          {Math.round((context.used / context.size) * 100)}% context
        </span>
      )}
      {limits
        .toSorted((a, b) => b.percent - a.percent)
        .slice(0, 1)
        .map(({ name, percent }) => (
          <button
            key={name}
            type="button"
            class={percent >= NEAR_LIMIT_PERCENT ? 'denied' : undefined}
            title={limits.map((limit) => `${limitLabel(limit, now)} (${ago(limit.at, now)})`).join('\n')}
            onClick={() => tell('run', { action: 'showUsage' })}
          >
            {Math.floor(percent)}% of {name.replace('Weekly', 'weekly')} limit
          </button>
        ))}
    </span>
  );
}
