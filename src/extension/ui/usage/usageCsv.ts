import { stringify } from 'csv-stringify/sync';
import type { SessionRow } from '../../protocol/session.ts';
import { cacheShare, type Grouping, type NamedRow } from '../../protocol/usage.ts';

/** A spreadsheet runs text that begins like a formula, and turns text that reads like a number or a date into one. */
const NOT_LEFT_AS_TEXT = /^\s*([=+\-@\t\r＝＋－＠]|[($€£]?[\d\s.,:/-]*\d(e[+-]?\d+|%|\))?\s*$|(true|false)\s*$)/i;
const NAMED_DATE = /^[\d\s.,/-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s.,:/-]*$/i;

/** An apostrophe is how spreadsheets mark text. */
const asText = (text = ''): string =>
  NOT_LEFT_AS_TEXT.test(text) || (NAMED_DATE.test(text) && /\d/.test(text)) ? `'${text}` : text;

/** A cost that is not known stays empty. The byte order mark tells Excel that the file is UTF-8. */
export function usageCsv(
  by: Grouping,
  rows: (NamedRow & { session?: Pick<SessionRow, 'project' | 'createdAt'> })[],
): string {
  const header = [
    by,
    ...(by === 'session' ? ['title', 'project', 'started'] : []),
    'input',
    'output',
    'cache_read',
    'cache_write',
    'cache_share',
    'estimated_cost_usd',
    'models_without_price',
  ];
  const records = rows.map((row) => [
    by === 'day' ? row.key : asText(row.key),
    ...(by === 'session'
      ? [asText(row.name), asText(row.session?.project), row.session && new Date(row.session.createdAt).toISOString()]
      : []),
    row.input,
    row.output,
    row.cacheRead,
    row.cacheWrite,
    cacheShare(row).toFixed(4),
    row.usd?.toFixed(6),
    asText(row.unpriced?.join(', ')),
  ]);
  // Where the list separator is a semicolon, an unquoted one would begin a new cell.
  return stringify([header, ...records], { bom: true, record_delimiter: 'windows', quoted_match: /[;\t\r\n]/ });
}
