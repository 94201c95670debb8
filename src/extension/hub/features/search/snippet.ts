import { placeOf, type Term } from '../../../protocol/search.ts';
import { cut, oneLine, plainLine } from '../../../protocol/text.ts';

export const SNIPPET_LENGTH = 160;

export function snippetOf(terms: Term[], text: string, isProse: boolean, before: number): string {
  const [at = 0] = placeOf(terms, text) ?? [];
  const lead = cut(text, Math.max(0, at - before)).length;
  const start = lead && lead + text.slice(lead, at).search(/\s/) + 1;
  return (start ? '…' : '') + (isProse ? plainLine : oneLine)(text.slice(start), SNIPPET_LENGTH);
}
