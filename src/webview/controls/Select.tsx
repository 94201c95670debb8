import type { JSX } from 'preact';
import type { Option } from '../../extension/protocol/live.ts';
import { Icon } from './Icon.tsx';

interface SelectProps {
  label: string;
  value: string | null;
  options: Option[];
  /** Shown while there is no value. */
  placeholder?: string;
  onChange(value: string): void;
}

/** A quiet native select, as wide as its value. It shows `value` even when that is not one of the options. */
export function Select({ label, value, options, placeholder = label, onChange }: SelectProps): JSX.Element {
  const chosen = options.find((option) => option.value === value);
  const shown = chosen?.label ?? value ?? placeholder;
  const change = ({ currentTarget: select }: { currentTarget: HTMLSelectElement }): void => {
    const picked = select.value;
    // It changes only once the change is in force.
    select.value = value ?? '';
    onChange(picked);
  };
  return (
    <span class="select" title={[label, chosen?.description].filter(Boolean).join(': ')}>
      <span aria-hidden="true">{shown}</span>
      <Icon name="chevron-down" />
      <select aria-label={label} value={value ?? ''} onChange={change}>
        {!chosen && (
          <option value={value ?? ''} disabled>
            {shown}
          </option>
        )}
        {options.map((option) => (
          <option key={option.value} value={option.value} title={option.description}>
            {option.label}
          </option>
        ))}
      </select>
    </span>
  );
}
