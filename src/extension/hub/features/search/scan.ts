// Reads what is new in one conversation.
import { Outline } from '../../history/outline.ts';
import type { Decoded } from '../../history/records.ts';
import type { Tally } from '../../history/spending.ts';
import type { HistoryStore, Span, Take } from '../../history/store.ts';
import type { SessionState } from './indexFile.ts';
import { wordsOfPiece } from './pieces.ts';

/** A hit reads all of its record for the snippet. */
const JOINED_BYTES = 128 * 1024;

/** One record of a transcript, or a few in a row that add to one message, as a call and its result do. */
export interface IndexedRecord extends Span {
  at: number;
  text: string;
  /** The message that the record adds to. */
  message: string;
  /** The record alone does not give that id. */
  storesMessage: boolean;
  edited: string[];
}

/** Also gets the time of each prompt, which divides the requests into turns. */
export type PromptTally = Tally & { prompt(id: string, at: number): void };

function recordOf(
  { pieces = [] }: Decoded,
  { calls }: SessionState,
): Pick<IndexedRecord, 'text' | 'message' | 'storesMessage' | 'edited'> | undefined {
  const found = { text: '', message: '', storesMessage: false, edited: [] as string[] };
  for (const piece of pieces) {
    const part = 'message' in piece ? piece.message : piece.result;
    const callId = 'callId' in piece ? piece.callId : piece.message.kind === 'tool' ? piece.message.callId : undefined;
    const call = callId === undefined ? undefined : calls[`#${callId}`];
    // A fallback result repeats what a better record has already given.
    if (!('message' in piece) && !call) continue;
    const message = 'message' in piece ? piece.message.id : call!.message;
    found.text += `${wordsOfPiece(piece)}\n`;
    found.message ||= message;
    found.storesMessage ||= callId !== undefined && !('message' in piece) && message !== callId;
    if (!('status' in part)) continue;
    const files = part.edits?.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : [path])) ?? call?.files ?? [];
    if (part.status === 'running')
      for (const name of [callId, ...(piece.aliases ?? [])]) calls[`#${name}`] = { message, files };
    else delete calls[`#${callId}`];
    if (part.status === 'done') found.edited.push(...files);
  }
  return found.message ? found : undefined;
}

/**
 * Hands over each new record, and advances `state`. From the start of a conversation it returns the outline, which says
 * what is off the active branch. Later on it returns "branched" if the conversation was rewound or rewritten, and must be read again.
 */
export async function scan(
  store: HistoryStore,
  state: SessionState,
  take: (record: IndexedRecord) => void,
  tally?: PromptTally,
): Promise<Outline | 'branched' | undefined> {
  const outline = state.cursor ? undefined : new Outline();
  let branched = false;
  let at = 0;
  let open: IndexedRecord | undefined;
  const onRecord: Take = (decoded, address, length) => {
    outline?.add(decoded, address, length);
    if (!decoded) return;
    const { node, facts } = decoded;
    const prompts =
      facts?.turn === 'open' && decoded.pieces?.some((piece) => 'message' in piece && piece.message.kind === 'user');
    branched ||=
      !!(decoded.rollback ?? decoded.cutFrom ?? decoded.cutAfter ?? decoded.retracts ?? decoded.confirmsEdit) ||
      (!!decoded.restarts && !!state.lastNode) ||
      (!!node && !!prompts && node.parent !== (state.lastNode ?? null));
    state.lastNode = node?.id ?? state.lastNode;
    at = (decoded.at && Date.parse(decoded.at)) || at;
    for (const piece of decoded.pieces ?? [])
      if ('message' in piece && piece.message.kind === 'user') tally?.prompt(piece.message.id, at);
    const found = recordOf(decoded, state);
    if (!found) return;
    if (open?.message === found.message && address + length - open.address < JOINED_BYTES) {
      open.length = address + length - open.address;
      open.text += found.text;
      open.edited.push(...found.edited);
      return;
    }
    if (open) take(open);
    open = Object.assign(found, { address, length, at });
  };
  // What a fork inherits is indexed once, under the conversation that it came from.
  state.cursor = await store.scan(state.location, onRecord, { after: state.cursor, ownOnly: true, tally });
  if (open) take(open);
  return outline ?? (branched || !state.cursor ? 'branched' : undefined);
}
