import type { JSX } from 'preact';
import { RAIL } from '../../../extension/protocol/view.ts';
import { onKeys } from '../../controls/keys.ts';
import { showError } from '../host.ts';
import { cssColorOf } from '../markers/color.ts';
import { goToMarker } from '../markers/navigate.ts';
import { view } from '../state.ts';
import { inView, jump, jumpToLatest, overflows } from './navigation.ts';

const percent = (fraction: number): string => `${fraction * 100}%`;

let wanted: number | undefined;
let jumping = false;

/** While one jump loads, only the latest further position is kept. */
async function goTo(position: number): Promise<void> {
  wanted = position;
  if (jumping) return;
  jumping = true;
  for (let next = wanted as number | undefined; next !== undefined; next = wanted) {
    wanted = undefined;
    if (next >= (view.extent.peek()?.total ?? 0) - 1) jumpToLatest();
    else await jump({ position: Math.max(0, next) }).catch(showError);
  }
  jumping = false;
}

function Ticks(): JSX.Element {
  const buckets = view.rail.value;
  const kindOf = (bits: number): string => (bits & RAIL.error ? 'error' : bits & RAIL.request ? 'request' : 'prompt');
  return (
    <>
      {buckets.map(
        (bits, index) =>
          bits > 0 && (
            <i
              key={index}
              class={`tick tick-${kindOf(bits)}`}
              style={{ top: percent((index + 0.5) / buckets.length) }}
            />
          ),
      )}
      {view.requests.value.length > 0 && <i class="tick tick-request" style={{ bottom: 0 }} />}
    </>
  );
}

function Pins({ total }: { total: number }): JSX.Element {
  // One pin for each stretch that can be told apart.
  const placed = view.markers.value.filter(({ position }) => typeof position === 'number');
  const pins = new Map(placed.map((marker) => [Math.floor((marker.position! / total) * 200), marker]));
  return (
    <>
      {[...pins.values()].map((marker) => (
        <i
          key={marker.id}
          class="pin"
          title={marker.name}
          style={{ top: percent(Math.min(1, (marker.position! + 0.5) / total)), background: cssColorOf(marker.color) }}
          onPointerDown={(event) => {
            event.stopPropagation();
            goToMarker(marker);
          }}
        />
      ))}
    </>
  );
}

/** The whole conversation by message position, loaded or not. */
export function Rail(): JSX.Element {
  const total = view.extent.value?.total ?? 0;
  const { first, last } = inView.value;
  if (total < 2) return <div class="rail" />;
  const point = ({ currentTarget, clientY }: PointerEvent): void => {
    const { top, height } = (currentTarget as HTMLElement).getBoundingClientRect();
    void goTo(Math.floor(((clientY - top) / height) * total));
  };
  const step = (by: number) => () => void goTo(first + by);
  const page = Math.max(2, Math.round(total / 10));
  const [top, height] = [Math.min(first, total - 1) / total, (Math.min(last, total - 1) - first + 1) / total];
  return (
    <div
      class="rail"
      role="slider"
      aria-label="Overview"
      aria-orientation="vertical"
      aria-valuemin={1}
      aria-valuemax={total}
      aria-valuenow={first + 1}
      aria-valuetext={`Message ${first + 1} of ${total}`}
      tabIndex={0}
      onKeyDown={onKeys({
        ArrowUp: step(-2),
        ArrowDown: step(Math.max(2, last - first)),
        PageUp: step(-page),
        PageDown: step(page),
        Home: step(-total),
        End: step(total),
      })}
      onPointerDown={(event) => {
        event.currentTarget.setPointerCapture(event.pointerId);
        point(event);
      }}
      onPointerMove={(event) => event.currentTarget.hasPointerCapture(event.pointerId) && point(event)}
    >
      {(height < 1 || overflows.value) && (
        <i class="handle" style={{ top: `min(${percent(top)}, calc(100% - 24px))`, height: percent(height) }} />
      )}
      <Ticks />
      <Pins total={total} />
    </div>
  );
}
