import { type Message, wordsOf } from '../../../protocol/message.ts';
import { withoutEscapes } from '../../../protocol/text.ts';
import type { Piece } from '../../history/records.ts';

const OUTPUT_CHARACTERS = 16 * 1024;
const MESSAGE_CHARACTERS = 1_000_000;

/** The searchable words of one piece of a message. */
export function wordsOfPiece(piece: Piece): string {
  // The lines of an edit came with its call.
  const part = (
    'message' in piece ? piece.message : { kind: 'tool', text: '', output: piece.result.output }
  ) as Message;
  // What a program gives the model is the same in many conversations, and says nothing about this one.
  if (part.kind === 'context') return '';
  if (part.kind !== 'tool') return part.text.slice(0, MESSAGE_CHARACTERS);
  return wordsOf({ ...part, output: part.output && withoutEscapes(part.output.slice(0, OUTPUT_CHARACTERS)) }).slice(
    0,
    MESSAGE_CHARACTERS,
  );
}
