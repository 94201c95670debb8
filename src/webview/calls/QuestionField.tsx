import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Question } from '../../extension/protocol/requests.ts';
import { onKeys } from '../controls/keys.ts';
import { Output } from './Output.tsx';

/** What the person has answered to one question so far. */
export interface Given {
  picked: string[];
  typed: string;
}

export const NOTHING: Given = { picked: [], typed: '' };

export function QuestionField({
  question,
  group,
  given,
  onChange,
}: {
  question: Question;
  group: string;
  given: Given;
  onChange(given: Given): void;
}): JSX.Element {
  const { text, options, multiple, freeText, secret, optional } = question;
  const field = useRef<HTMLFieldSetElement>(null);
  const [focused, setFocused] = useState<string>();
  const pick = (label: string): void => {
    const others = given.picked.filter((each) => each !== label);
    if (!multiple) onChange({ picked: [label], typed: '' });
    else onChange({ ...given, picked: given.picked.includes(label) ? others : [...others, label] });
  };
  const byDigit = (index: number): void => {
    pick(options[index]!.label);
    // One answer settles the question, so the next digit is for the next one.
    const next = multiple ? undefined : field.current?.nextElementSibling?.querySelector('input');
    (next ?? field.current?.querySelectorAll('input')[index])?.focus();
  };
  const digits = onKeys(
    Object.fromEntries(options.slice(0, 9).map((_, index) => [String(index + 1), () => byDigit(index)])),
  );
  const shown = options.find(({ label }) => label === (focused ?? given.picked.at(-1) ?? options[0]?.label));
  return (
    <fieldset ref={field}>
      <legend>
        {text}
        {optional && <span class="muted"> (optional)</span>}
      </legend>
      {options.map(({ label, description }, index) => (
        <label key={label} class="option" onKeyDown={digits}>
          <input
            type={multiple ? 'checkbox' : 'radio'}
            name={group}
            checked={given.picked.includes(label)}
            onChange={() => pick(label)}
            onFocus={() => setFocused(label)}
            onBlur={() => setFocused(undefined)}
          />
          <span class="grow">
            {label} {description && <span class="muted">{description}</span>}
          </span>
          {index < 9 && <span class="digit muted" aria-hidden="true" data-digit={index + 1} />}
        </label>
      ))}
      {shown?.preview && (
        <figure class="preview">
          <figcaption class="muted">Preview of {shown.label}</figcaption>
          <div class="tool-body">
            <Output text={shown.preview} label="Preview" />
          </div>
        </figure>
      )}
      {freeText && (
        <input
          class="field"
          type={(secret ? 'password' : 'text') as 'text'}
          aria-label={options.length ? 'Another answer' : text}
          placeholder={options.length ? 'Another answer' : undefined}
          value={given.typed}
          onInput={(event) => onChange({ picked: multiple ? given.picked : [], typed: event.currentTarget.value })}
        />
      )}
    </fieldset>
  );
}
