import type { JSX } from 'preact';
import { ago, capitalized, clockTime } from '../../extension/protocol/text.ts';
import {
  hasReset,
  NEAR_LIMIT_PERCENT,
  paceNote,
  type PlanLimit,
  type UsageData,
} from '../../extension/protocol/usage.ts';

function Meter({ limit, now }: { limit: PlanLimit; now: number }): JSX.Element {
  const { name, resetsAt, at } = limit;
  const [over, pace] = [hasReset(limit, now), paceNote(limit, now)];
  const percent = over ? 0 : Math.floor(limit.percent);
  return (
    <li class={percent >= NEAR_LIMIT_PERCENT || pace ? 'limit near' : 'limit'}>
      <div class="line">
        <span class="ellipsis grow">{name}</span>
        {over ? <span class="muted">not reported since</span> : <strong>{percent}%</strong>}
      </div>
      <div class="meter" aria-hidden="true">
        <div style={{ width: `${percent}%` }} />
      </div>
      <div class="muted small">
        {over
          ? `Reset ${ago(resetsAt!, now)}`
          : capitalized(
              [resetsAt && `resets ${clockTime(resetsAt, now)}`, `reported ${ago(at, now)}`]
                .filter(Boolean)
                .join(' · '),
            )}
      </div>
      {pace && <div class="pace small">{capitalized(pace)}</div>}
    </li>
  );
}

export function Limits({ accounts }: Pick<UsageData, 'accounts'>): JSX.Element | null {
  if (!accounts.length) return null;
  return (
    <section class="accounts" aria-label="Plan limits">
      {accounts.map(({ place, name, limits }) => (
        <div key={place} class="account">
          <h2 class="ellipsis">{name}</h2>
          <ul>
            {limits.map((limit) => (
              <Meter key={limit.name} limit={limit} now={Date.now()} />
            ))}
          </ul>
        </div>
      ))}
    </section>
  );
}
