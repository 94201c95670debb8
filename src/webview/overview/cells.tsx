// The figures of a session, as the table's cells and the details show them.
import type { JSX } from 'preact';
import { linesLabel, type Totals, totalsLabel } from '../../extension/protocol/changes.ts';
import type { Brief } from '../../extension/protocol/overview.ts';
import { doubtLabel } from '../controls/doubtLabel.ts';
import { Icon } from '../controls/Icon.tsx';

export const Changes = ({ changes }: { changes: Totals }): JSX.Element => (
  <span title={[totalsLabel(changes), doubtLabel(changes)].filter(Boolean).join(', ')}>
    <span class="plus">{linesLabel({ added: changes.added, removed: 0 })}</span>{' '}
    <span class="minus">{linesLabel({ added: 0, removed: changes.removed })}</span>
    {!!changes.doubtful && <span class="muted"> ?</span>}
  </span>
);

export function Check({
  check: { label, passed },
  inFull,
}: {
  check: NonNullable<Brief['check']>;
  inFull?: boolean;
}): JSX.Element {
  return (
    <span class={`line ${passed ? 'plus' : passed === false ? 'minus' : 'muted'}`}>
      {passed !== undefined && <Icon name={passed ? 'check' : 'close'} />}
      <span class="ellipsis">
        {inFull && /^(Passed|Failed|Outdated)$/.test(label) ? `Check ${label.toLowerCase()}` : label}
      </span>
    </span>
  );
}

export const Plan = ({ plan: [done, total] }: { plan: [number, number] }): JSX.Element => (
  <span
    class="plan"
    style={{ '--part': `${(done / total) * 100}%` }}
    title={`${done} of ${total} steps of its plan are done`}
  >
    {done}/{total}
  </span>
);
