// The search language. Any text is a query: whatever is not a filter is words to find.
import { folded } from './text.ts';

export interface Term {
  /** Words that must stand together. Each list is one spelling, and any spelling will do. */
  spellings: string[][];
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
  /** "title", "marker", or the kind of the message. */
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

export const MOST_HITS = 100;
const SHORTEST_PREFIX = 3;
const MOST_TERMS = 16;
const MOST_WORDS = 64;
/** Scripts without spaces between words. Each character is indexed as a word. */
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Script=Thai}ー]/gu;
const HUMP = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu;
/** From a word's first hump on, with what came before it. Capitals are rare, so this starts from those. */
const HUMPED_WORD = /[A-Z](?:(?<=[a-z\d].)|(?<=[A-Z].)(?=[a-z]))(?<=([A-Za-z\d]{1,60}).)[A-Za-z\d]{0,60}/g;
/** The index splits only at ASCII's punctuation. */
const OTHER_PUNCTUATION = /[^\p{ASCII}\p{L}\p{N}\p{Co}]+/gu;

const spaced = (text: string): string => (/[\u0e00-\uffff]/.test(text) ? text.replace(UNSPACED, ' $& ') : text);
const wordsIn = (text: string): string[] => spaced(folded(text)).match(/[\p{L}\p{N}\p{Co}]+/gu) ?? [];

/** Text as the index takes it, followed by the parts of its camelCase words. */
export function indexable(text: string): string {
  const humped = [...new Set(Array.from(text.matchAll(HUMPED_WORD), ([rest, head]) => `${head} ${rest}`))].join('\n');
  const plain = /[\u0080-\uffff]/.test(text) ? spaced(folded(text)).replace(OTHER_PUNCTUATION, ' ') : text;
  return `${plain}\n${humped.replace(/(?<=[a-z\d])[A-Z]|(?<=[A-Z])[A-Z](?=[a-z])/g, ' $&')}`;
}

/** The start of a day: "2026-03-14", "2026-03", "today", "yesterday", or "3d" and "2w" ago. */
function dayOf(typed: string): number | undefined {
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

export function parseQuery(text: string): Query {
  const query: Query = { terms: [] };
  const parts = [
    ...text.slice(0, 2000).matchAll(/(?:(agent|project|kind|after|before):)?(?:["“”„]([^"“”]*)(["“”]?)|([^\s"“”]+))/gi),
  ];
  for (const [index, [whole, filter = '', quoted, closed, bare]] of parts.entries()) {
    const [name, value] = [filter.toLowerCase(), quoted ?? bare ?? ''];
    const day = dayOf(value);
    if (name === 'agent' || name === 'project' || name === 'kind') query[name] = folded(value);
    else if ((name === 'after' || name === 'before') && day !== undefined) query[name] = day;
    else if (!/^(agent|project|kind|after|before):$/i.test(whole)) {
      const spellings = [wordsIn(whole), wordsIn(whole.replace(HUMP, ' '))].map((words) => words.slice(0, MOST_WORDS));
      const stillTyping = index === parts.length - 1 && !closed && !/\s$/.test(text);
      const prefix = stillTyping || whole.endsWith('*');
      if (spellings[0]?.length)
        query.terms.push({
          spellings: spellings[0].length === spellings[1]?.length ? spellings.slice(0, 1) : spellings,
          prefix,
        });
    }
  }
  query.terms.length = Math.min(query.terms.length, MOST_TERMS);
  return query;
}

const isOpen = ({ prefix }: Term, words: string[]): boolean => prefix && words.at(-1)!.length >= SHORTEST_PREFIX;

/** For FTS5. Words hold only letters and digits, so nothing in them is syntax. */
export const matchExpression = (terms: Term[]): string =>
  terms
    .map(
      (term) =>
        `(${term.spellings.map((words) => `"${words.join(' ')}"${isOpen(term, words) ? '*' : ''}`).join(' OR ')})`,
    )
    .join(' AND ');

/** The form of a short text that `matchesWords` takes. */
export const wordLine = (text: string): string => ` ${wordsIn(indexable(text)).join(' ')} `;

export const matchesWords = (terms: Term[], line: string): boolean =>
  terms.every((term) =>
    term.spellings.some((words) => line.includes(` ${words.join(' ')}${isOpen(term, words) ? '' : ' '}`)),
  );

const lengthOf = ({ spellings }: Term): number => String(spellings[0]).length;

/** About where the longest term, which is likely the rarest, starts and ends in a text. */
export function placeOf(terms: Term[], text: string): [start: number, end: number] | undefined {
  const [term] = terms.toSorted((a, b) => lengthOf(b) - lengthOf(a));
  const plain = folded(text);
  const body = term?.spellings.map((words) => words.join('[^\\p{L}\\p{N}]*')).join('|') ?? '';
  const match = new RegExp(`(?<![\\p{L}\\p{N}])(?:${body})`, 'u').exec(plain) ?? new RegExp(body, 'u').exec(plain);
  // Folding changes the length of a few characters.
  const unfolded = (at: number): number => {
    if (plain.length === text.length) return at;
    const near = Math.min(at, text.length);
    return Math.max(0, near + at - folded(text.slice(0, near)).length);
  };
  return match ? [unfolded(match.index), unfolded(match.index + match[0].length)] : undefined;
}

/** A text with each term between « and ». */
export function marked(terms: Term[], text: string): string {
  const places = terms.flatMap((term) => [placeOf([term], text)].filter((place) => place !== undefined));
  const inside = (at: number): boolean => places.some(([start, end]) => start <= at && at < end);
  const edge = (at: number): string => (inside(at) === inside(at - 1) ? '' : inside(at) ? '«' : '»');
  return text.replace(/[^]/g, (unit, at: number) => edge(at) + unit) + edge(text.length);
}

/** Why a query may have found nothing, given the names that its filters can take. */
export function adviceOn(
  text: string,
  { agents, kinds, projects }: Record<'agents' | 'kinds' | 'projects', readonly string[]>,
): string | undefined {
  const { terms, agent, kind, project } = parseQuery(text);
  if (project && !projects.some((folder) => folded(folder).includes(project))) return 'No project has that name';
  const last = terms.at(-1);
  if (agent && !agents.some((name) => folded(name).startsWith(agent))) return `agent: takes ${agents.join(', ')}`;
  if (kind && !kinds.includes(kind)) return `kind: takes ${kinds.join(', ')}`;
  if ([...text.matchAll(/\b(?:after|before):(\S+)/gi)].some(([, day = '']) => dayOf(day) === undefined))
    return 'A day is like 2026-03-14, yesterday or 7d';
  return last?.prefix && /^[a-z\d]{1,2}$/.test(last.spellings[0]!.join(' '))
    ? `The start of a word needs ${SHORTEST_PREFIX} characters`
    : undefined;
}
