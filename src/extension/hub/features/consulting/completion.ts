// The sessions and markers that "@" offers.
import { type Mentionable, SPANS, spanLabel } from '../../../protocol/mentions.ts';
import { spaced } from '../../../protocol/search.ts';
import { age, baseName, folded } from '../../../protocol/text.ts';
import { type Entry, ownerOf, recencyOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { RecordStore } from '../records/index.ts';

const MOST_SESSIONS = 6;
const MOST_MARKERS = 3;
const SEPARATORS = /[^\p{L}\p{N}@]+/gu;

const wordsOf = (text: string): string[] => spaced(text).split(SEPARATORS).filter(Boolean);

/** The best few that fit, without sorting all. Only one that would be among them is asked whether it fits. */
function best<T>(items: T[], most: number, scoreOf: (item: T) => number, fits: (item: T) => boolean = () => true): T[] {
  let top: { item: T; score: number }[] = [];
  for (const item of items) {
    const score = scoreOf(item);
    if ((top.length < most || score > top.at(-1)!.score) && fits(item))
      top = [...top, { item, score }].toSorted((a, b) => b.score - a.score).slice(0, most);
  }
  return top.map(({ item }) => item);
}

/** Each word of the query, which hyphens part, must begin a word of the name. Those of the reader's project come first. */
export function mentionables(list: SessionList, records: RecordStore, reader: Entry, query: string): Mentionable[] {
  const words = wordsOf(folded(query));
  // A path is typed for a file.
  if (/[/\\]/.test(query) || (query && !words.length)) return [];
  const fits = (name: string): boolean => {
    const text = folded(name);
    return words.every((word) => text.includes(word) && wordsOf(text).some((each) => each.startsWith(word)));
  };
  const now = Date.now();
  const near = (entry: Entry, at: number): number =>
    at + (entry.project === reader.project ? now : 0) - (entry.archived ? 2 * now : 0);
  const sessions = list
    .all()
    .filter((entry) => entry.summary && !entry.summary.parentId && !entry.missing && entry.key !== reader.key);
  const markers = records.all().flatMap((record) => {
    if (record.type !== 'marker' || !record.value || record.owner === ownerOf(reader)) return [];
    const { value } = record;
    const [entry] = fits(value.name) ? list.owned(record.owner) : [];
    return entry && !entry.missing ? { id: record.id, value, entry } : [];
  });
  return [
    ...best(
      sessions,
      MOST_SESSIONS,
      (entry) => near(entry, recencyOf(entry)),
      (entry) => fits(titleOf(entry)),
    ).map((entry) => ({
      targetKey: entry.key,
      label: titleOf(entry),
      detail: [entry.host, baseName(entry.project), entry.agent, age(recencyOf(entry), now)]
        .filter(Boolean)
        .join(' · '),
    })),
    ...best(markers, MOST_MARKERS, ({ entry, value }) => near(entry, Date.parse(value.updatedAt))).flatMap(
      ({ id, value, entry }) =>
        SPANS.map((span) => ({
          targetKey: entry.key,
          markerId: id,
          span,
          label: value.name,
          detail: `${spanLabel(span, !!value.endMessageId)} · ${titleOf(entry)}`,
        })),
    ),
  ];
}
