import Anser from 'anser';
import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { capitalized, withoutEscapes } from '../../extension/protocol/text.ts';

/** More than this belongs in an editor. */
export const LONGEST_OUTPUT = 200_000;

function colorOf(name: string | null, rgb: string | null): string | undefined {
  if (rgb) return `rgb(${rgb})`;
  const [, bright, color] = /^ansi-(bright-)?([a-z]+)$/.exec(name ?? '') ?? [];
  if (color) return `var(--vscode-terminal-ansi${bright ? 'Bright' : ''}${capitalized(color)})`;
  const palette = /^ansi-palette-(\d+)$/.exec(name ?? '')?.[1];
  return palette && `rgb(${Anser.ansiToJson(`\u001b[38;5;${palette}mx`).at(-1)?.fg})`;
}

function spansOf(text: string): (JSX.Element | string)[] {
  // A carriage return starts the line again, as progress bars use it.
  const settled = text
    .split('\n')
    .map((line) => line.slice(line.lastIndexOf('\r', line.length - 2) + 1))
    .join('\n')
    .replace(/\n+$/, '');
  return Anser.ansiToJson(settled, { use_classes: true, remove_empty: true }).map(
    ({ content, fg, bg, fg_truecolor, bg_truecolor, decorations }, index) => {
      const style = { '--ansi': colorOf(fg, fg_truecolor), '--ansi-background': colorOf(bg, bg_truecolor) };
      const plain = withoutEscapes(content);
      return fg || bg || decorations.length ? (
        <span key={index} class={['ansi', ...decorations].join(' ansi-')} style={style}>
          {plain}
        </span>
      ) : (
        plain
      );
    },
  );
}

/** A terminal's output, with its colours. */
export function Output({ text, label, live }: { text: string; label: string; live?: boolean }): JSX.Element {
  const spans = useMemo(() => spansOf(text.slice(0, LONGEST_OUTPUT)), [text]);
  const toEnd = (element: HTMLElement | null): void =>
    void (live && queueMicrotask(() => element?.scrollTo(0, element.scrollHeight)));
  return (
    <pre class="output scrolls" tabIndex={0} role="group" aria-label={label} ref={toEnd}>
      {spans}
    </pre>
  );
}
