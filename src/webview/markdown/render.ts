import MarkdownIt from 'markdown-it';
import cjkFriendly from 'markdown-it-cjk-friendly';
import { pathLinks } from './pathLinks.ts';
import { type Reference, REFERENCE_IN_TEXT, referenceInCode, referenceInLink } from './references.ts';

// Link definitions are off, because a later one would change text that is already on screen.
const markdown = new MarkdownIt({ html: false, linkify: true, breaks: true }).disable('reference');
markdown.use(cjkFriendly).use(pathLinks);
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// Every link is parsed. Where it may lead is decided when it is rendered.
markdown.validateLink = () => true;

type Tokens = ReturnType<typeof markdown.parse>;
const { escapeHtml } = markdown.utils;
const { rules } = markdown.renderer;

const referenceTag = ({ path, line, column }: Reference): string =>
  `<a href="#" data-path="${escapeHtml(path)}"${line ? ` data-line="${line}"` : ''}${column ? ` data-column="${column}"` : ''}>`;

function linkTag(href: string): string {
  if (/^(https?:\/\/|mailto:)/i.test(href)) return `<a href="${escapeHtml(href)}" title="${escapeHtml(href)}">`;
  const reference = referenceInLink(markdown.normalizeLinkText(href));
  return reference ? referenceTag(reference) : '<a>';
}

const insideLink = (tokens: Tokens, index: number): boolean =>
  tokens.findLast(({ type }, at) => at < index && type.startsWith('link_'))?.type === 'link_open';

rules.link_open = (tokens, index) => linkTag(String(tokens[index]!.attrGet('href') ?? ''));

// An image is never fetched. It shows as a link.
rules.image = (tokens, index) => {
  const label = `Image: ${escapeHtml(tokens[index]!.content || 'untitled')}`;
  return insideLink(tokens, index) ? label : `${linkTag(String(tokens[index]!.attrGet('src') ?? ''))}${label}</a>`;
};

rules.code_inline = (tokens, index) => {
  const { content } = tokens[index]!;
  const reference = referenceInCode(content);
  const code = `<code>${escapeHtml(content)}</code>`;
  return reference && !insideLink(tokens, index) ? `${referenceTag(reference)}${code}</a>` : code;
};

rules.text = (tokens, index) => {
  const text = escapeHtml(tokens[index]!.content);
  return text.replace(REFERENCE_IN_TEXT, (found) => {
    const reference = referenceInCode(found);
    return reference && !insideLink(tokens, index) ? `${referenceTag(reference)}${found}</a>` : found;
  });
};

rules.fence = rules.code_block = (tokens, index) => {
  const { content, info } = tokens[index]!;
  const language = escapeHtml(/^[\w+#-]*/.exec(info.trim())?.[0] ?? '');
  const copy =
    '<button type="button" class="icon-button" data-copy aria-label="Copy code" title="Copy code"><i class="codicon codicon-copy" aria-hidden="true"></i></button>';
  return `<div class="code">${copy}<pre tabindex="0"><code data-language="${language}">${escapeHtml(content)}</code></pre></div>`;
};

rules.task = (tokens, index) => {
  const done = tokens[index]!.content !== ' ';
  return `<i class="task codicon codicon-${done ? 'pass-filled' : 'circle-large-outline'}" role="img" aria-label="${done ? 'Done' : 'To do'}"></i>`;
};

rules.table_open = () => '<div class="table" tabindex="0"><table>';
rules.table_close = () => '</table></div>';

markdown.core.ruler.push('muster', ({ tokens, Token }) => {
  tokens.forEach((token, index) => {
    // The page's policy forbids style attributes.
    const alignment = /text-align:(\w+)/.exec(String(token.attrGet('style')))?.[1];
    if (alignment) token.attrs = [['class', `align-${alignment}`]];
    const first = token.children?.[0];
    const box =
      first?.type === 'text' && tokens[index - 2]?.type === 'list_item_open'
        ? /^\[([ xX])\] /.exec(first.content)
        : null;
    if (!first || !box) return;
    first.content = first.content.slice(box[0].length);
    token.children?.unshift(Object.assign(new Token('task', '', 0), { content: box[1] }));
    tokens[index - 2]!.attrSet('class', 'task-item');
  });
});

export interface Block {
  html: string;
  /** The line that it starts on. */
  line: number;
}

/** The top-level blocks of some Markdown. */
export function renderBlocks(text: string): Block[] {
  const groups: Tokens[] = [];
  for (const token of markdown.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) groups.push([]);
    groups.at(-1)?.push(token);
  }
  return groups.map((tokens) => ({
    html: markdown.renderer.render(tokens, markdown.options, {}),
    line: tokens[0]?.map?.[0] ?? 0,
  }));
}
