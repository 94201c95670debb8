import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Spans } from '../../extension/protocol/map.ts';
import { Button } from '../controls/Button.tsx';
import { Select } from '../controls/Select.tsx';

import { fullTime } from './words.ts';
import { rewindTo, time } from './state.ts';

const STEPS = 500;
const HOUR = 3_600_000;
const REACHES = Object.entries({
  'Last hour': HOUR,
  'Last day': 24 * HOUR,
  'Last week': 168 * HOUR,
  'Last month': 744 * HOUR,
  'All time': Infinity,
}).map(([label, ms]) => ({ label, value: String(ms) }));

export function Rewind({ spans }: { spans: Spans }): JSX.Element {
  const [reach, setReach] = useState(String(24 * HOUR));
  const slider = useRef<HTMLInputElement>(null);
  const end = spans.at(-1)?.[1] ?? Date.now();
  const start = Math.min(end - 1, time.value ?? end, Math.max(spans[0]?.[0] ?? end, end - Number(reach)));
  const share = (at: number): number => Math.max(0, (at - start) / (end - start));
  const slide = (step: number): void =>
    rewindTo(step >= STEPS ? undefined : Math.round(start + (step / STEPS) * (end - start)));
  function backToNow(): void {
    slide(STEPS);
    slider.current?.focus();
  }
  return (
    <div class="rewind line grow">
      <Select label="How far back" value={reach} options={REACHES} onChange={setReach} />
      <div class="track grow" title="Hatched stretches were not observed">
        {spans
          .filter(([, to]) => to > start)
          .map(([from, to]) => (
            <i key={from} style={{ left: `${share(from) * 100}%`, right: `${100 - share(to) * 100}%` }} />
          ))}
        <input
          ref={slider}
          type="range"
          aria-label="Time"
          min={0}
          max={STEPS}
          value={time.value === undefined ? STEPS : Math.min(STEPS - 1, Math.round(share(time.value) * STEPS))}
          aria-valuetext={time.value === undefined ? 'Now' : fullTime(time.value)}
          onInput={({ currentTarget }) => slide(currentTarget.valueAsNumber)}
        />
      </div>
      <span class="now">
        {time.value === undefined ? (
          'Now'
        ) : (
          <Button primary onClick={backToNow}>
            Back to Now
          </Button>
        )}
      </span>
    </div>
  );
}
