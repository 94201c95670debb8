import type { Move } from '../../protocol/intents.ts';
import type { Message } from '../../protocol/message.ts';
import type { Remote } from '../../protocol/rpc.ts';
import type { Extent } from '../../protocol/view.ts';
import type { Located, ReaderMethods, SliceRequest, TranscriptRef } from '../history/readerProtocol.ts';

const STEP = 80;
/** Bounds what one view holds, and keeps its page far below the browser's height cap. */
const MOST = 400;

type Reach = Pick<SliceRequest, 'anchor' | 'before' | 'after' | 'whole'>;

export const NO_MESSAGES: Extent = { start: 0, total: 0, atStart: true, atEnd: true, skipped: 0 };

/** The stretch of a transcript that one view has loaded. */
export class MessageWindow {
  messages: Message[] = [];
  extent: Extent | null = null;
  rail: number[] = [];
  located = new Map<string, Located>();
  private versions: Record<string, string> = {};
  private name = '';

  /** Without a move: the same messages again, and any that have followed if it reached the end. */
  reach(move?: Move): Reach {
    const [first, last] = [this.messages[0], this.messages.at(-1)];
    const kept = Math.min(this.messages.length, MOST - STEP);
    const around = { before: STEP / 2, after: STEP / 2 };
    if (move?.to === 'message') return { anchor: { id: move.id }, ...around };
    if (move?.to === 'position') return { anchor: { position: move.position }, ...around };
    if (move?.to === 'latest' || !first || !last) return { before: 0, after: 0 };
    if (move?.to === 'older') return { anchor: { id: first.id }, before: STEP, after: kept, whole: true };
    if (move?.to === 'newer') return { anchor: { id: last.id }, before: kept - 1, after: STEP + 1 };
    return { anchor: { id: first.id }, before: 0, after: this.extent?.atEnd ? MOST : this.messages.length };
  }

  /** Returns the id of the message that `reach` was counted from, if it is there. */
  async load(
    reader: Remote<ReaderMethods>,
    ref: TranscriptRef | undefined,
    reach: Reach,
    locate: string[],
  ): Promise<string | null> {
    const name = `${ref?.place} ${ref?.id}`;
    const known = name === this.name ? this.versions : {};
    const slice = ref
      ? await reader.slice(ref, { ...reach, known, locate })
      : { entries: [], extent: NO_MESSAGES, rail: [], located: [], anchorId: null };
    const held = new Map(this.messages.map((message) => [message.id, message]));
    this.messages = slice.entries.map(({ id, message }) => message ?? held.get(id)!);
    this.versions = Object.fromEntries(slice.entries.map(({ id, version }) => [id, version]));
    this.located = new Map(slice.located.map((each) => [each.asked, each]));
    [this.name, this.extent, this.rail] = [name, slice.extent, slice.rail];
    return slice.anchorId;
  }
}
