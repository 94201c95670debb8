// The page's small dialogs.
import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { COLUMNS } from '../../extension/protocol/overview.ts';
import { count } from '../../extension/protocol/text.ts';
import { Button } from '../controls/Button.tsx';
import { useKept } from '../controls/kept.ts';
import { onKeys } from '../controls/keys.ts';
import { act, targets } from './acting.ts';
import { closeDialog, Dialog } from './Dialog.tsx';
import { KEY_LIST } from './keys.ts';
import { Key } from './State.tsx';
import { choices, choose } from './state.ts';
import { columnsAt, LOOKS } from './Table.tsx';

const HOUR_MS = 3_600_000;

export const KeyList = (): JSX.Element => (
  <Dialog title="Keys" keys={{ '?': closeDialog }}>
    <div class="key-list">
      {KEY_LIST.map(([title, keys]) => (
        <dl key={title} aria-label={title}>
          {keys.map(([key, does]) => (
            <div key={key} class="line">
              <dt>
                {key.split(' ').map((each) => (
                  <kbd key={each}>{each}</kbd>
                ))}
              </dt>
              <dd>{does}</dd>
            </div>
          ))}
        </dl>
      ))}
    </div>
  </Dialog>
);

/** The next nine o'clock that is some hours off. */
function morning(): number {
  const date = new Date(Date.now() + 4 * HOUR_MS);
  if (date.getHours() >= 9) date.setDate(date.getDate() + 1);
  return date.setHours(9, 0, 0, 0);
}

/** Its keys are letters, since a digit that came a moment late would answer the next request. */
export function Snooze(): JSX.Element {
  const [keys] = useState(targets);
  const times: [key: string, label: string, until?: () => number][] = [
    ['S', 'Until it changes'],
    ['H', 'For an hour', () => Date.now() + HOUR_MS],
    ['F', 'For four hours', () => Date.now() + 4 * HOUR_MS],
    ['M', 'Until the morning', morning],
  ];
  const snooze = (until?: () => number) => (): void => {
    closeDialog();
    void act('snooze', { until: until?.() }, keys);
  };
  return (
    <Dialog
      title={keys.length > 1 ? `Snooze ${count(keys.length, 'session')}` : 'Snooze'}
      keys={Object.fromEntries(times.map(([key, , until]) => [key.toLowerCase(), snooze(until)]))}
    >
      {times.map(([key, label, until]) => (
        <button key={key} type="button" class="line choice" onClick={snooze(until)}>
          <Key name={key} />
          {label}
        </button>
      ))}
    </Dialog>
  );
}

export function PromptMany(): JSX.Element {
  const [keys] = useState(targets);
  const [text = '', setText] = useKept<string>('prompt many');
  const send = (): void => {
    if (!text.trim()) return;
    closeDialog();
    void act('prompt', { text }, keys).then((sent) => sent && setText(undefined));
  };
  return (
    <Dialog title={`Prompt ${count(keys.length, 'session')}`}>
      <textarea
        class="field"
        aria-label="Prompt"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={onKeys({ Enter: send })}
      />
      <div class="buttons">
        <span class="grow muted">A session that is in a turn queues it.</span>
        <Button primary onClick={send}>
          Send
        </Button>
      </div>
    </Dialog>
  );
}

export function Columns({ width }: { width: number }): JSX.Element {
  const shown = columnsAt(width);
  return (
    <Dialog title="Columns">
      {COLUMNS.filter((column) => column !== 'title').map((column) => (
        <label key={column} class="line">
          <input
            type="checkbox"
            checked={shown.includes(column)}
            onChange={() =>
              choose({ columns: shown.includes(column) ? shown.filter((each) => each !== column) : [...shown, column] })
            }
          />
          {LOOKS[column].label}
        </label>
      ))}
      <button
        type="button"
        class="link-button"
        disabled={!choices.value.columns}
        onClick={() => choose({ columns: undefined })}
      >
        Show As Many As Fit
      </button>
    </Dialog>
  );
}
