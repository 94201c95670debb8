import DOMPurify from 'dompurify';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { Reference } from './references.ts';
import { StreamingMarkdown } from './stream.ts';

export interface MarkdownActions {
  openLink(url: string): void;
  openReference(reference: Reference): void;
  copy(text: string): void;
}

// The renderer makes no HTML out of its input. This is the second line of defence.
const PURIFY = {
  FORBID_TAGS: ['img', 'style', 'form', 'input', 'svg', 'math'],
  FORBID_ATTR: ['style'],
  RETURN_DOM_FRAGMENT: true as const,
};

let highlighter: typeof import('./highlight.ts') | undefined;

function highlightIn(element: Element): void {
  for (const code of element.querySelectorAll<HTMLElement>('code[data-language]:not([data-language=""])')) {
    if (highlighter) highlighter.highlight(code);
    else void import('./highlight.ts').then((loaded) => (highlighter = loaded).highlight(code));
  }
}

function click(event: MouseEvent, actions: MarkdownActions): void {
  const target = (event.target as Element).closest<HTMLElement>('a, [data-copy]');
  if (!target) return;
  // VS Code would open any link that reached it.
  event.preventDefault();
  event.stopPropagation();
  const { path, line, column, copy } = target.dataset;
  if (path) actions.openReference({ path, line: Number(line) || undefined, column: Number(column) || undefined });
  else if (target instanceof HTMLAnchorElement && target.href) actions.openLink(target.href);
  else if (copy !== undefined) {
    actions.copy(target.nextElementSibling?.textContent.replace(/\n$/, '') ?? '');
    target.firstElementChild?.classList.replace('codicon-copy', 'codicon-check');
    setTimeout(() => target.firstElementChild?.classList.replace('codicon-check', 'codicon-copy'), 1200);
  }
}

/** Touches only the blocks whose HTML changed, so that what is settled neither flickers nor loses its selection. */
export function Markdown({
  text,
  streaming,
  actions,
}: {
  text: string;
  streaming?: boolean;
  actions: MarkdownActions;
}): JSX.Element {
  const root = useRef<HTMLDivElement>(null);
  const state = useMemo(() => ({ stream: new StreamingMarkdown(), shown: [] as string[], highlighted: 0 }), []);
  useLayoutEffect(() => {
    const element = root.current!;
    const { blocks, settled } = state.stream.render(text);
    blocks.forEach((html, index) => {
      if (html === state.shown[index]) return;
      const block = DOMPurify.sanitize(html, PURIFY)?.firstElementChild ?? document.createElement('div');
      if (index < element.children.length) element.children[index]!.replaceWith(block);
      else element.append(block);
      state.highlighted = Math.min(state.highlighted, index);
    });
    while (element.children.length > blocks.length) element.lastElementChild?.remove();
    state.shown = blocks;
    for (; state.highlighted < (streaming ? settled : blocks.length); state.highlighted++)
      highlightIn(element.children[state.highlighted]!);
  }, [text, streaming]);
  return <div class="markdown" ref={root} onClick={(event) => click(event, actions)} />;
}
