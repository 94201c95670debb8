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
