// The search language. Any text is a query: whatever is not a filter is words to find.
import { count, folded } from './text.ts';

export interface Term {
  /** Words that must stand together. Each list is one spelling, and any spelling will do. */
  spellings: string[][];
  /** Words with a sign or an accent that changes their meaning, which must be there as they were typed. */
  exact: string[];
  /** The last word may be the start of a longer one. */
  prefix: boolean;
}

export interface Query {
  terms: Term[];
  agent?: string;
  project?: string;
  /** Only markers, of this kind. */
  kind?: string;
  after?: number;
  before?: number;
}

export interface Hit {
  sessionKey: string;
  messageId: string;
  markerId?: string;
  /** "title", "marker", the kind of the message, or "session" where the terms are in different messages. */
  where: string;
  snippet: string;
  at: number;
}

export interface SearchResults {
  /** Indexing has caught up. */
  complete: boolean;
  /** Transcripts that are still to be read. */
  pending: number;
  hits: Hit[];
}

export interface HostResults {
  hits: Hit[];
  /** Why some or all of the host's hits are missing. */
  problem?: string;
}

export const MOST_HITS = 100;
export const SHORTEST_PREFIX = 3;
const MOST_CHARACTERS = 2000;
const MOST_TERMS = 16;
const MOST_WORDS = 64;
/** Scripts without spaces between words. Each character is indexed as a word. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Script=Thai}ー]/gu;
const HUMP = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu;
/** The end of a name such as C++ or F#. It begins at the sign, since those are rare. */
const SIGNED_NAME = /(?:\+\+|\+|#)(?<=(?<![a-z\d])([a-z][a-z\d]{0,20})(?:\+\+|\+|#))(?![a-z+#])/gi;
const SYMBOL = /\p{RI}{2}|(?!\p{ASCII})[\p{Extended_Pictographic}\p{Sc}\p{Sm}✓✗]/gu;
/** Marks that make another letter, as in ñ, å, ö, č or ư. An acute, a grave or a circumflex alone is often left out. */
const OWN_LETTER = /[øłđ]|[a-z]\p{M}?[\u0303\u0304\u0306\u0307\u0309-\u030c\u031b\u0323\u0328]|[aou]\u0308/u;

/** The index has these beside the plain words. Each sign is a wide one, since ASCII's would split the word. */
export function exactWords(text: string): string[] {
  const words = Array.from(
    text.matchAll(SIGNED_NAME),
    ([signs, name]) => `${name!.toLowerCase()}${signs.replaceAll('+', '＋').replace('#', '＃')}`,
  );
  if (/[\u0080-\uffff]/.test(text)) {
    const accented =
      text
        .toLowerCase()
        .match(/(?<![\p{L}\p{M}])[a-z]*(?:[\u00e0-\u024f\u1e00-\u1eff]|[\u0300-\u036f])[\p{Script=Latin}\p{M}]*/gu) ??
      [];
    for (const word of new Set(accented))
      if (OWN_LETTER.test(word.normalize('NFD'))) words.push(`＝${word.normalize('NFC')}`);
    for (const [symbol] of text.matchAll(SYMBOL)) words.push(symbol);
  }
  return [...new Set(words)];
}

export const spaced = (text: string): string => (/[\u0e00-\uffff]/.test(text) ? text.replace(UNSPACED, ' $& ') : text);
export const wordsIn = (text: string): string[] => spaced(folded(text)).match(/[\p{L}\p{M}\p{N}\p{Co}]+/gu) ?? [];

/** The start of a day: "2026-03-14", "2026-03", "today", "yesterday", or "3d" and "2w" ago. */
export function dayOf(typed: string): number | undefined {
  const text = typed
    .toLowerCase()
    .replace(/^today$/, '0d')
    .replace(/^yesterday$/, '1d');
  const [, amount, unit] = /^(\d{1,3})([dw])$/.exec(text) ?? [];
  if (amount) return new Date().setHours(-24 * Number(amount) * (unit === 'w' ? 7 : 1), 0, 0, 0);
  const [, year, month, day = '1'] = /^(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?$/.exec(text) ?? [];
  const date = new Date(Number(year), Number(month) - 1, Number(day));
  return date.getMonth() === Number(month) - 1 ? date.getTime() : undefined;
}

/** Throws if the query is past a limit. */
export function parseQuery(text: string): Query {
  if (text.length > MOST_CHARACTERS) throw new Error(`A query has ${count(MOST_CHARACTERS, 'character')} at most.`);
  const query: Query = { terms: [] };
  const parts = [...text.matchAll(/(?:(agent|project|kind|after|before):)?(?:["“”„]([^"“”]*)(["“”]?)|([^\s"“”]+))/gi)];
  for (const [index, [whole, filter = '', quoted, closed, bare]] of parts.entries()) {
    const [name, value] = [filter.toLowerCase(), quoted ?? bare ?? ''];
    const day = dayOf(value);
    if (name === 'agent' || name === 'project' || name === 'kind') query[name] = folded(value);
    else if ((name === 'after' || name === 'before') && day !== undefined) query[name] = day;
    else if (!/^(agent|project|kind|after|before):$/i.test(whole)) {
      const spellings = [wordsIn(whole), wordsIn(whole.replace(HUMP, ' '))];
      if (spellings[0]!.length > MOST_WORDS) throw new Error(`A phrase has ${MOST_WORDS} words at most.`);
      const exact = exactWords(whole);
      const stillTyping = index === parts.length - 1 && !closed && !/\s$/.test(text);
      const prefix = stillTyping || whole.endsWith('*');
      if (spellings[0]?.length || exact.length)
        query.terms.push({
          spellings: spellings[0]!.length === spellings[1]?.length ? spellings.slice(0, 1) : spellings,
          exact,
          prefix,
        });
    }
  }
  if (query.terms.length > MOST_TERMS) throw new Error(`A query has ${MOST_TERMS} words or phrases at most.`);
  return query;
}

const lengthOf = ({ spellings }: Term): number => String(spellings[0]).length;

/** About where the longest term, which is likely the rarest, starts and ends in a text. */
export function placeOf(terms: Term[], text: string): [start: number, end: number] | undefined {
  const [term] = terms.toSorted((a, b) => lengthOf(b) - lengthOf(a));
  const plain = folded(text);
  const sign = term?.exact.find((word) => !word.startsWith('＝') && term.spellings[0]!.length < 2);
  const body = term?.spellings.map((words) => words.join('[^\\p{L}\\p{N}]*')).join('|') ?? '';
  const pattern = sign ? folded(sign).replace(/[+*^$|]/g, '\\$&') : body;
  const match =
    new RegExp(`(?<![\\p{L}\\p{N}])(?:${pattern})`, 'u').exec(plain) ?? new RegExp(pattern, 'u').exec(plain);
  // Folding changes the length of a few characters.
  const unfolded = (at: number): number => {
    if (plain.length === text.length) return at;
    const near = Math.min(at, text.length);
    return Math.max(0, near + at - folded(text.slice(0, near)).length);
  };
  return match ? [unfolded(match.index), unfolded(match.index + match[0].length)] : undefined;
}
