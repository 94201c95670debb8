// Loaded on demand, with the first block of code.
import hljs from 'highlight.js/lib/common';

const LONGEST = 50_000;

export function highlight(code: HTMLElement): void {
  const language = code.dataset.language ?? '';
  const text = code.textContent;
  delete code.dataset.language;
  if (text.length <= LONGEST && hljs.getLanguage(language))
    code.innerHTML = hljs.highlight(text, { language, ignoreIllegals: true }).value;
}
