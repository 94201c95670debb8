import type { JSX } from 'preact';
import { ago, capitalized, clockTime } from '../../extension/protocol/text.ts';
import {
  hasReset,
  NEAR_LIMIT_PERCENT,
  paceNote,
  type PlanLimit,
  type UsageData,
} from '../../extension/protocol/usage.ts';

function Meter({ limit, now, isOlder }: { limit: PlanLimit; now: number; isOlder: boolean }): JSX.Element {
  const { name, resetsAt, at } = limit;
  const [over, pace] = [hasReset(limit, now), paceNote(limit, now)];
  const percent = over ? 0 : Math.floor(limit.percent);
  return (
    <li class={percent >= NEAR_LIMIT_PERCENT || pace ? 'limit near' : 'limit'}>
      <div class="line">
        <span class="ellipsis grow">{name}</span>
        {over ? <span class="muted">no report yet</span> : <strong>{percent}%</strong>}
      </div>
      <div class="meter" aria-hidden="true">
        <div style={{ width: `${percent}%` }} />
      </div>
      <div class="muted small">
        {resetsAt && (over ? `Reset ${ago(resetsAt, now)}` : `Resets ${clockTime(resetsAt, now)}`)}
        {isOlder && !over && ` · reported ${ago(at, now)}`}
      </div>
      {pace && <div class="pace small">{capitalized(pace)}</div>}
    </li>
  );
}

export function Limits({ accounts }: Pick<UsageData, 'accounts'>): JSX.Element | null {
  if (!accounts.length) return null;
  return (
    <section class="accounts" aria-label="Plan limits">
      {accounts.map(({ place, name, limits }) => {
        const [now, latest] = [Date.now(), Math.max(...limits.map(({ at }) => at))];
        return (
          <div key={place} class="account">
            <div class="line">
              <h2 class="ellipsis grow">{name}</h2>
              <span class="muted small">Reported {ago(latest, now)}</span>
            </div>
            <ul>
              {limits.map((limit) => (
                <Meter key={limit.name} limit={limit} now={now} isOlder={ago(limit.at, now) !== ago(latest, now)} />
              ))}
            </ul>
          </div>
        );
      })}
    </section>
  );
}
