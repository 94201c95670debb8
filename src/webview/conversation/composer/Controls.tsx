import type { JSX } from 'preact';
import { Select } from '../../controls/Select.tsx';
import { tell } from '../host.ts';
import { agent, readOnly, view } from '../state.ts';

export function Controls(): JSX.Element {
  const controls = view.controls.value;
  if (!controls.length && view.session.value.owner !== 'muster') {
    const title = `Runs ${agent.value.label} for a moment to list them`;
    return (
      <button type="button" class="select" title={title} onClick={() => tell('loadControls', {})}>
        Model and mode…
      </button>
    );
  }
  const { id: sessionId, owner } = view.session.value;
  const runsHere = owner === 'muster' || (!!sessionId && !readOnly.value);
  return (
    <>
      {controls.map(({ id, label, value, options }) => (
        <Select
          key={id}
          label={label}
          value={value}
          options={options}
          placeholder={runsHere ? `Default ${label.toLowerCase()}` : label}
          onChange={(next) => tell('setControl', { id, value: next })}
        />
      ))}
    </>
  );
}

const thousands = (tokens: number): string => `${Math.round(tokens / 1000).toLocaleString('en')}k`;

/** Shows only what the agent reports. */
export function UsageLine(): JSX.Element {
  const { context, costUsd, limits = [] } = view.usage.value;
  return (
    <span class="usage muted">
      {context && (
        <span title={`${thousands(context.used)} of ${thousands(context.size)} tokens`}>
          {Math.round((context.used / context.size) * 100)}% context
        </span>
      )}
      {!!costUsd && <span title="Cost so far, as the agent estimates it">${costUsd.toFixed(2)}</span>}
      {limits
        .filter(({ percent }) => percent !== undefined)
        .map(({ label, percent = 0, resetsAt }) => (
          <span
            key={label}
            class={percent >= 90 ? 'denied' : undefined}
            title={resetsAt ? `Resets ${new Date(resetsAt).toLocaleString()}` : undefined}
          >
            {Math.round(percent)}% of {label.toLowerCase()}
          </span>
        ))}
    </span>
  );
}
