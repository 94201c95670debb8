import { select } from 'd3-selection';
import { zoom, zoomIdentity, type ZoomTransform } from 'd3-zoom';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Drawing } from '../../extension/protocol/map.ts';
import { IconButton } from '../controls/Icon.tsx';
import { onKeys } from '../controls/keys.ts';
import { Island } from './Island.tsx';
import { bendOf, type Circle, Layout, leavesOf } from './layout.ts';
import { edgesOf } from './relations.ts';
import { filter, selected } from './state.ts';

const MARGIN = 44;
/** From this scale on, the small circles have room for their words. */
const CLOSE = 2.4;
/** Kept apart from those of filters, so that clearing a filter brings the same map back. */
const wholeLayout = new Layout();
const zooming = zoom<HTMLDivElement, unknown>().scaleExtent([0.1, 6]).clickDistance(4);

function fitted(islands: Circle[], { clientWidth, clientHeight }: HTMLElement): ZoomTransform {
  if (!islands.length) return zoomIdentity;
  const extent = (axis: 'x' | 'y'): [number, number] => [
    Math.min(...islands.map((each) => each[axis] - each.r)),
    Math.max(...islands.map((each) => each[axis] + each.r)),
  ];
  const [[left, right], [top, bottom]] = [extent('x'), extent('y')];
  const scale = Math.max(
    0.1,
    Math.min(1.4, (clientWidth - MARGIN) / (right - left), (clientHeight - MARGIN) / (bottom - top)),
  );
  return zoomIdentity
    .translate(clientWidth / 2, clientHeight / 2)
    .scale(scale)
    .translate(-(left + right) / 2, -(top + bottom) / 2);
}

/** The nearest circle that lies in a direction. */
function neighbour(leaves: Circle[], from: Circle, dx: number, dy: number): Circle | undefined {
  const ahead = ({ x, y }: Circle): number => (x - from.x) * dx + (y - from.y) * dy;
  const cost = (to: Circle): number => ahead(to) + 2 * Math.abs((to.x - from.x) * dy + (to.y - from.y) * dx);
  return leaves.filter((to) => ahead(to) > 1).toSorted((a, b) => cost(a) - cost(b))[0];
}

function Edges({ leaves }: { leaves: Circle[] }): JSX.Element {
  const byKey = new Map(leaves.map((leaf) => [leaf.id, leaf]));
  const lines = edgesOf(leaves.map(({ session }) => session!)).map(({ from, to, type }) => {
    const [a, b] = [byKey.get(from), byKey.get(to)];
    if (!a || !b) return null;
    const bend = bendOf(a, b, leaves);
    const rim = ({ x, y, r }: Circle): string =>
      `${x + ((bend.x - x) * r) / Math.hypot(bend.x - x, bend.y - y)} ${y + ((bend.y - y) * r) / Math.hypot(bend.x - x, bend.y - y)}`;
    return (
      <path
        key={`${from} ${to}`}
        class={`edge edge-${type}${[from, to].includes(selected.value ?? '') ? ' chosen' : ''}`}
        d={`M${rim(a)}Q${bend.x} ${bend.y} ${rim(b)}`}
        marker-end="url(#head)"
      />
    );
  });
  return (
    <svg class="edges" aria-hidden="true">
      <marker id="head" viewBox="0 0 6 6" refX="5" refY="3" markerWidth="4" markerHeight="4" orient="auto">
        <path d="M0 0L6 3L0 6z" />
      </marker>
      {lines}
    </svg>
  );
}

export function Picture({ drawing }: { drawing: Drawing }): JSX.Element {
  const stage = useRef<HTMLDivElement>(null);
  const [view, setView] = useState(zoomIdentity);
  const [focused, setFocused] = useState<string>();
  /** Until the person moves the map, it fits itself to the view. */
  const moved = useRef(false);
  const layout = useMemo(
    () => (Object.values(filter.value).some(Boolean) ? new Layout() : wholeLayout),
    [JSON.stringify(filter.value)],
  );
  const islands = useMemo(
    () => layout.of(drawing, Math.min(2.2, Math.max(0.5, innerWidth / Math.max(200, innerHeight - 110)))),
    [drawing],
  );
  const leaves = useMemo(() => leavesOf(islands), [islands]);
  const fit = useRef(() => {});
  fit.current = () =>
    void (moved.current || select(stage.current!).call(zooming.transform, fitted(islands, stage.current!)));
  useLayoutEffect(() => {
    select(stage.current!)
      .call(
        zooming.on('zoom', ({ transform, sourceEvent }: { transform: ZoomTransform; sourceEvent: unknown }) => {
          moved.current ||= !!sourceEvent;
          setView(transform);
        }),
      )
      .on('dblclick.zoom', null);
    const observer = new ResizeObserver(() => fit.current());
    observer.observe(stage.current!);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => void (moved.current = false), [layout]);
  useLayoutEffect(() => fit.current(), [islands]);

  const current =
    leaves.find(({ id }) => id === focused) ?? leaves.find(({ session }) => session?.needsYou) ?? leaves[0];
  const focus = (leaf: Circle | undefined): void => {
    if (!leaf) return;
    const [x, y] = view.apply([leaf.x, leaf.y]);
    if (x < 0 || y < 0 || x > stage.current!.clientWidth || y > stage.current!.clientHeight)
      select(stage.current!).call(zooming.translateTo, leaf.x, leaf.y);
    document.getElementById(`session-${leaf.id}`)?.focus({ preventScroll: true });
  };
  const step = (dx: number, dy: number) => (): void => focus(current && neighbour(leaves, current, dx, dy));
  const along = (by: number) => (): void => focus(leaves.at((leaves.indexOf(current!) + by) % leaves.length));
  const scale = (by: number) => (): void => {
    moved.current = true;
    const chosen = leaves.find(({ id }) => id === selected.peek());
    select(stage.current!).call(zooming.scaleBy, by, chosen && view.apply([chosen.x, chosen.y]));
  };
  const refit = (): void => {
    moved.current = false;
    fit.current();
  };
  const keys = onKeys({
    ArrowLeft: step(-1, 0),
    ArrowRight: step(1, 0),
    ArrowUp: step(0, -1),
    ArrowDown: step(0, 1),
    PageDown: along(1),
    PageUp: along(-1),
    '=': scale(1.3),
    '+': scale(1.3),
    '-': scale(1 / 1.3),
    0: refit,
  });
  return (
    <>
      <div class="zoom popover">
        <IconButton icon="zoom-in" label="Zoom In" hint="+" onClick={scale(1.8)} />
        <IconButton icon="zoom-out" label="Zoom Out" hint="-" onClick={scale(1 / 1.8)} />
        <IconButton icon="screen-full" label="Fit" hint="0" onClick={refit} />
      </div>
      <div
        class="picture"
        ref={stage}
        role="application"
        aria-label="Map. Arrow keys move between sessions, Page Down visits each in turn, and Enter selects."
        onKeyDown={keys}
        onFocusIn={({ target }) => setFocused((target as HTMLElement).dataset.key)}
      >
        <div
          class={view.k < CLOSE ? 'world' : 'world close'}
          style={{ transform: `translate(${view.x}px, ${view.y}px) scale(${view.k})`, '--unscale': 1 / view.k }}
        >
          {useMemo(
            () => (
              <Edges leaves={leaves} />
            ),
            [leaves],
          )}
          {useMemo(
            () => islands.map((island) => <Island key={island.id} circle={island} tabStop={current?.id} />),
            [islands, current?.id],
          )}
        </div>
      </div>
    </>
  );
}
