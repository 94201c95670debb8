import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { Line } from '../../extension/protocol/overview.ts';
import { LINE_HEIGHTS, revealed, SPARE_LINES } from './navigation.ts';
import { asking, current, data, dealtWith, lines, reload } from './state.ts';

export const domId = (id: string): string => `line-${encodeURIComponent(id)}`;

interface Props {
  role: 'listbox' | 'grid';
  'aria-label': string;
  'aria-rowcount'?: number;
  'aria-multiselectable'?: boolean;
  style?: Record<string, string>;
  face: 'inbox' | 'table';
  /** Stays at the top. */
  header?: JSX.Element;
  children(line: Line, index: number): JSX.Element;
}

/** A list of any length, of which only the stretch in view is here. */
export function Lines({ face, header, children, ...attributes }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const { from = 0, total = 0, lines: loaded = [] } = data.value?.list ?? {};
  const [height, shown] = [LINE_HEIGHTS[face], lines.value];
  const look = (): void => {
    const { scrollTop, clientHeight } = box.current!;
    const [first, inView] = [Math.floor(scrollTop / height), Math.ceil(clientHeight / height)];
    const margin = Math.min(
      first - asking.from + (asking.from ? 0 : SPARE_LINES),
      asking.from + asking.count - first - inView,
    );
    if (margin >= SPARE_LINES / 3) return;
    Object.assign(asking, { from: Math.max(0, first - SPARE_LINES), count: Math.min(300, inView + 2 * SPARE_LINES) });
    void reload();
  };
  useLayoutEffect(() => {
    const { index } = revealed.value ?? {};
    if (index === undefined) return;
    const { scrollTop, clientHeight } = box.current!;
    // The line before stays in view too, since it may be the heading.
    box.current!.scrollTop = Math.max(
      Math.min(scrollTop, (index - 1) * height),
      (index + (header ? 2 : 1)) * height - clientHeight,
    );
    revealed.value = null;
  }, [revealed.value]);
  useEffect(() => {
    const sizes = new ResizeObserver(look);
    sizes.observe(box.current!);
    if (document.activeElement === document.body && document.hasFocus()) box.current!.focus();
    return () => sizes.disconnect();
  }, []);
  const gone = dealtWith.value.length && loaded.length - shown.length;
  const active = shown.some(({ id }) => id === current.value) ? domId(current.value!) : undefined;
  return (
    <div
      class={`lines ${face}-lines`}
      tabIndex={0}
      ref={box}
      onScroll={look}
      aria-activedescendant={active}
      {...attributes}
    >
      {header}
      <div
        role="presentation"
        style={{ height: `${(total - gone) * height}px`, paddingTop: `${from * height}px`, '--height': `${height}px` }}
      >
        {shown.map((line, index) => children(line, from + index))}
      </div>
    </div>
  );
}
