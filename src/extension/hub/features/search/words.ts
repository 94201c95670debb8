// Texts and terms in the form that the index takes.
import { exactWords, SHORTEST_PREFIX, spaced, type Term, wordsIn } from '../../../protocol/search.ts';
import { folded } from '../../../protocol/text.ts';

/** From a word's first hump on, with what came before it. Capitals are rare, so this starts from those. */
const HUMPED_WORD = /[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)(?=[a-z]))(?<=([A-Za-z\d]{1,60}).)[A-Za-z\d]{0,60}/g;

/** The index splits only at ASCII's punctuation. */
const OTHER_PUNCTUATION = /[^\p{ASCII}\p{L}\p{M}\p{N}\p{Co}]+/gu;

/** The plain words of a text, followed by the parts of its camelCase words. */
function plainWords(text: string): string {
  const humped = [...new Set(Array.from(text.matchAll(HUMPED_WORD), ([rest, head]) => `${head} ${rest}`))].join('\n');
  const plain = /[\u0080-\uffff]/.test(text) ? spaced(folded(text)).replace(OTHER_PUNCTUATION, ' ') : text;
  return `${plain}\n${humped.replace(/(?<=[a-z\d])[A-Z]|(?<=[A-Z])[A-Z](?=[a-z])/g, ' $&')}`;
}

export const indexable = (text: string): string => `${plainWords(text)}\n${exactWords(text).join(' ')}`;

const isOpen = ({ prefix }: Term, words: string[]): boolean => prefix && words.at(-1)!.length >= SHORTEST_PREFIX;

/** What a term asks for: for each item, one of its phrases. `open` means that the last word may go on. */
const demandsOf = (term: Term): { phrase: string; open: boolean }[][] => [
  ...(term.spellings[0]!.length
    ? [term.spellings.map((words) => ({ phrase: words.join(' '), open: isOpen(term, words) }))]
    : []),
  ...term.exact.map((word) => [{ phrase: word, open: word.startsWith('＝') && isOpen(term, [word.slice(1)]) }]),
];

/** For FTS5. Words hold no ASCII signs, so nothing in them is syntax. */
export const matchExpression = (terms: Term[]): string =>
  terms
    .flatMap(demandsOf)
    .map((any) => `(${any.map(({ phrase, open }) => `"${phrase}"${open ? '*' : ''}`).join(' OR ')})`)
    .join(' AND ');

/** The form of a short text that `matchesWords` takes. */
export const wordLine = (text: string): string => ` ${[...wordsIn(plainWords(text)), ...exactWords(text)].join(' ')} `;

export const matchesWords = (terms: Term[], line: string): boolean =>
  terms
    .flatMap(demandsOf)
    .every((any) => any.some(({ phrase, open }) => line.includes(` ${phrase}${open ? '' : ' '}`)));
