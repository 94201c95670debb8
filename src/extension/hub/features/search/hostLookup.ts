// Hosts have no index. Their own grep narrows the records, and Muster's readers confirm each.
import type { Local } from '../../../protocol/rpc.ts';
import { type Hit, parseQuery, type Term } from '../../../protocol/search.ts';
import { capitalized, folded } from '../../../protocol/text.ts';
import type { OnHost } from '../../history/reader.ts';
import { hitIn, SNIPPET_LEAD } from './hit.ts';
import { wordsOfPiece } from './pieces.ts';
import { matchesWords, wordLine } from './words.ts';

export interface HostLookupMethods {
  /** `cut` means that these conversations have more matches than were fetched. */
  searchPlace(
    place: string,
    ids: string[],
    text: string,
  ): { hits: (Omit<Hit, 'sessionKey'> & { id: string })[]; cut: boolean };
}

/** The spellings of a term's longest word. grep knows the case of ASCII alone, and nothing of accents. */
function needleOf({ spellings, exact }: Term, text: string): string[] {
  const [word] = spellings.at(-1)!.toSorted((a, b) => b.length - a.length);
  if (!word) return [exact[0]!];
  const typed = (text.normalize().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).filter((each) => folded(each).includes(word));
  const forms = [word, ...typed].flatMap((each) => [
    each,
    each.toLowerCase(),
    capitalized(each.toLowerCase()),
    each.toUpperCase(),
  ]);
  return [...new Set(forms.map((form) => (/^\p{ASCII}+$/u.test(form) ? word : form)))];
}

export const hostLookupMethods = (onHost: OnHost): Local<HostLookupMethods> => ({
  async searchPlace(place, ids, text) {
    const [{ host, watched }, { terms }] = [onHost(place), parseQuery(text)];
    const needles = terms.map((term) => needleOf(term, text)).toSorted((a, b) => b[0]!.length - a[0]!.length);
    const { records, cut } = await watched.store.narrow!(host.bulkSource, ids, needles);
    const hits = records.flatMap(([id, record]) => {
      const has = matchesWords(terms, wordLine((record.pieces ?? []).map(wordsOfPiece).join('\n')));
      const hit = has && hitIn([record], terms, SNIPPET_LEAD);
      return hit ? { ...hit, id, at: hit.at && hit.at + host.skew } : [];
    });
    return { hits, cut };
  },
});
