import type { JSX } from 'preact';
import { isTicked, type Part } from '../../extension/protocol/requests.ts';

/** What a request asks for, each in full and with a box that leaves it out. */
export function Parts({
  parts,
  changed,
  onChange,
}: {
  parts: Part[];
  changed: string[];
  onChange(changed: string[]): void;
}): JSX.Element {
  return (
    <ul class="parts">
      {parts.map((part) => (
        <li key={part.id} class={isTicked(part, changed) ? undefined : 'dropped'}>
          <label class="option">
            <input
              type="checkbox"
              checked={isTicked(part, changed)}
              onChange={() => onChange([...new Set(changed).symmetricDifference(new Set([part.id]))])}
            />
            <span class="grow">
              <strong>{part.title}</strong> <span class="muted">{part.detail}</span>
            </span>
          </label>
          {part.text && <p>{part.text}</p>}
        </li>
      ))}
    </ul>
  );
}
