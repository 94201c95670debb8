import { type Hit, placeOf, type Term } from '../../../protocol/search.ts';
import type { Decoded } from '../../history/records.ts';
import { wordsOfPiece } from './pieces.ts';
import { snippetOf } from './snippet.ts';

export const SNIPPET_LEAD = 40;

/** The hit in records that have the terms. `message` is the id of the call, where they have only its result. */
export function hitIn(
  decoded: Decoded[],
  terms: Term[],
  lead: number,
  message?: string,
): Omit<Hit, 'sessionKey'> | undefined {
  const [pieces, at = ''] = [decoded.flatMap((each) => each.pieces ?? []), decoded[0]?.at];
  const texts = pieces.map(wordsOfPiece);
  const index =
    pieces.length > 1
      ? Math.max(
          0,
          texts.findIndex((text) => placeOf(terms, text)),
        )
      : 0;
  // A result is part of its call.
  const piece = [pieces[index], pieces[0]].find((each) => each && 'message' in each) ?? pieces[index];
  if (!piece) return undefined;
  const [messageId, where] =
    'message' in piece ? [piece.message.id, piece.message.kind] : [message ?? piece.callId, 'tool'];
  return {
    messageId,
    where,
    snippet: snippetOf(terms, texts[index]!, where === 'assistant', lead),
    at: Date.parse(at) || 0,
  };
}
