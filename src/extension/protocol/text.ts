let graphemes: Intl.Segmenter | undefined;

/** At most `max` UTF-16 units, never ending inside an emoji or a combined character. */
export function cut(text: string, max: number): string {
  if (text.length <= max) return text;
  if (text.charCodeAt(max) < 0x300 && text.charCodeAt(max - 1) < 0x300) return text.slice(0, max);
  graphemes ??= new Intl.Segmenter();
  return text.slice(0, graphemes.segment(text.slice(0, max + 32)).containing(max)?.index ?? max);
}

/** One line without control characters, for titles and previews. */
export function oneLine(text: string, max: number): string {
  const line = cut(text, max * 8)
    .replace(/[\s\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, ' ')
    .trim()
    .toWellFormed();
  return line.length > max ? `${cut(line, max - 1).trimEnd()}…` : line;
}

/** Prose as a preview: the commonest Markdown marks would only be noise in one line. */
export const plainLine = (markdown: string, max: number): string =>
  oneLine(cut(markdown, max * 8).replace(/^\s*(#{1,6}\s|```.*|>\s|\|.*\|$)|\*\*|`/gm, ''), max);

/**
 * Code, a link, an escaped sign, or text between marks of emphasis. Code comes first, since marks inside it are text.
 */
const INLINE_MARKS =
  /(`+)([^`][^]{0,20000}?)\1|\[([^\]\n]{1,500})\]\([^)\n]{1,2000}\)|\\([!-/:-@[-`{-~])|(\*{1,3}|~~|(?<!\w)_{1,3})(?=[^\s*_])([^\n]{0,2000}?[^\s*])\5(?<!_(?=\w))/g;

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"' };

/** Markdown as it reads, without the marks that stand inside a line. */
export const withoutInlineMarks = (markdown: string): string =>
  markdown
    .replace(
      INLINE_MARKS,
      (_all, _ticks, code?: string, label?: string, sign?: string, _mark?: string, stressed?: string) =>
        code ?? sign ?? withoutInlineMarks(label ?? stressed ?? ''),
    )
    .replace(/&(amp|lt|gt|quot);/g, (_all, name: string) => ENTITIES[name]!);

export const count = (n: number, noun: string, plural = `${noun}s`): string =>
  `${n.toLocaleString('en')} ${n === 1 ? noun : plural}`;

export const baseName = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** "now", "5m", "3h", "12d". */
export function age(since: number, now: number): string {
  const minutes = Math.floor((now - since) / 60_000);
  if (minutes < 1) return 'now';
  if (minutes < 60) return `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** Making a format costs far more than using it, and every row of the tree needs this one. */
let dayAndTimeFormat: Intl.DateTimeFormat | undefined;

/** "Jan 2, 14:05:09", which tells sessions with one title apart. */
export const dayAndTime = (at: number): string =>
  (dayAndTimeFormat ??= new Intl.DateTimeFormat('en', {
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    second: '2-digit',
    hourCycle: 'h23',
  })).format(at);

/** "at 15:40" today, and otherwise "on Mon Jan 4 at 15:40". */
export function clockTime(at: number, now: number): string {
  const date = new Date(at);
  const time = `at ${date.toTimeString().slice(0, 5)}`;
  const [weekday, month, day] = date.toDateString().split(' ');
  return date.toDateString() === new Date(now).toDateString() ? time : `on ${weekday} ${month} ${Number(day)} ${time}`;
}

export const ago = (since: number, now: number): string =>
  now - since < 60_000 ? 'just now' : `${age(since, now)} ago`;

/** A Markdown code block that no content can close early. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`;
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** Without a terminal's colour codes and other escape sequences. */
export const withoutEscapes = (text: string): string =>
  // oxlint-disable-next-line no-control-regex -- these are what it removes
  text.replace(/\u001b(?:\[[0-?]*[ -/]*[@-~]|\][^\u0007\u001b]*(?:\u0007|\u001b\\)?|.)?/g, '');

/** Letters that Unicode does not take apart, as people type them without their key. */
const PLAIN_LETTERS: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ı: 'i', ς: 'σ' };

/** Accents on Latin and Greek letters, stress marks, the dots of ё, vowel points, and what selects an emoji's style. */
const OPTIONAL_MARKS =
  /[\u0300-\u036f](?<=[\p{Script=Latin}\p{Script=Greek}]\p{M}{1,3}|[аеиоуыэюя][\u0300\u0301]|е\u0308)|[\u0591-\u05bd\u05c1\u05c2\u064b-\u0652]|[\ufe00-\ufe0f]/gu;

/** Without case or the marks that people leave out as they type, and in one Unicode form. */
export const folded = (text: string): string =>
  // Text that is ASCII but for "…", as most previews are, needs no normalizing.
  /[\u0080-\u2025\u2027-\uffff]/.test(text)
    ? text
        .normalize('NFKD')
        .toLowerCase()
        .replace(OPTIONAL_MARKS, '')
        .normalize('NFC')
        .replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter]!)
    : text.toLowerCase().replaceAll('…', '...');

/** Whether each typed word is somewhere in `texts`. */
export function hasWords(texts: (string | null | undefined)[], typed: string): boolean {
  const text = folded(texts.join(' '));
  return folded(typed)
    .split(/\s+/)
    .every((word) => text.includes(word));
}

/** Stands where a credential was. */
export const MASK = '‹masked›';

export const masksIn = (text: string): number => text.split(MASK).length - 1;

export const maskedNote = (masks: number): string => `${count(masks, 'credential was', 'credentials were')} masked.`;
