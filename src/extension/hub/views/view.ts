import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { coalesced, serial } from '../../protocol/async.ts';
import type { Move } from '../../protocol/intents.ts';
import { messageOf } from '../../protocol/text.ts';
import { diffView, type Update, type ViewFields, type ViewState } from '../../protocol/view.ts';
import { throttled } from '../../system/throttled.ts';
import { logError } from '../base/log.ts';
import type { Located } from '../history/readerProtocol.ts';
import type { Conversations } from '../runtime/conversations.ts';
import type { LiveMessage } from '../runtime/overlay.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';
import { MessageWindow, NO_MESSAGES } from './messageWindow.ts';
import type { Pages } from './pages.ts';

const FRAME_MS = 16;
/** Outlining takes the cores that a new page needs for its first paint. */
const FIRST_PAINT_MS = 500;

/** One page's subscription to one conversation: a snapshot, then numbered deltas, at most one a frame. */
export class View {
  private readonly window = new MessageWindow();
  private readonly oneAtATime = serial();
  private sent?: ViewState;
  private seq = 0;
  /** The page's fields, cached so that a token does not compute them again. Any other change clears the cache. */
  private fields?: ViewFields;
  private targets = new Set<string>();
  /** The ids whose places were last asked for. */
  private asked = new Set<string>();
  private disposed = false;
  private release?: () => void;

  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly conversations: Conversations,
    private readonly pages: Pages,
    private readonly key: string,
    private readonly epoch: string,
    private readonly send: (update: Update) => void,
  ) {}

  async open(anchorId?: string): Promise<void> {
    this.release = this.conversations.keep(this.key);
    this.list.on('changed', this.onChanged).on('transcript', this.onTranscript);
    this.conversations.on('stream', this.onStream);
    // Markers, cards and requests need not wait for a slow transcript.
    const slow = setTimeout(this.flushSoon, 100);
    await this.move(anchorId ? { to: 'message', id: anchorId } : { to: 'latest' }).finally(() => clearTimeout(slow));
  }

  /** Returns the id of the message that the move was to, if there is one. The page has it by then. */
  move(move?: Move): Promise<string | null> {
    return this.oneAtATime(async () => {
      const { places, list } = this;
      if (this.disposed || !list.find(this.key)) return null;
      let anchorId: string | null = null;
      try {
        const ids = this.idsToLocate();
        anchorId = await this.window.load(places.reader, places.ref(this.key), this.window.reach(move), ids);
        this.asked = new Set(ids);
        if (this.window.extent?.total === null) void this.outline();
      } catch (error) {
        this.window.extent = {
          ...(this.window.extent ?? NO_MESSAGES),
          unreadable: `The transcript could not be read. ${messageOf(error)}`,
        };
      }
      this.fields = undefined;
      this.flush();
      return anchorId ?? (move?.to === 'message' ? (this.place(move.id, this.beyond())?.id ?? null) : null);
    });
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.release?.();
    this.list.off('changed', this.onChanged).off('transcript', this.onTranscript);
    this.conversations.off('stream', this.onStream);
  }

  private readonly reload = coalesced(async () => void (await this.move().catch(logError)));
  private readonly reloadSoon = throttled(FRAME_MS, () => void this.reload());
  private readonly flushSoon = throttled(FRAME_MS, () => this.flush());

  /** The tail is on screen. The outline then gives the total, the rail and the places of markers. */
  private readonly outline = coalesced(async () => {
    await sleep(FIRST_PAINT_MS);
    const ref = !this.disposed && this.list.find(this.key) && this.places.ref(this.key);
    if (ref) await this.places.reader.locate(ref, []).then(this.reloadSoon, logError);
  });

  private readonly onChanged = (key: string, what?: 'preview' | 'anchors'): void => {
    if (key === this.key && what === 'anchors') this.reloadSoon();
    // A page does not show its own preview, and an update for that would hold back the next token by a frame.
    if (key === this.key ? what === 'preview' || what === 'anchors' : !this.targets.has(key)) return;
    this.fields = undefined;
    this.flushSoon();
  };

  private readonly onStream = (key: string): void => void (key === this.key && this.flushSoon());
  private readonly onTranscript = (key: string): void => void (key === this.key && this.reloadSoon());

  private idsToLocate(): string[] {
    const live = this.conversations.of(this.key).output.messages.map(({ id }) => id);
    return [...new Set([...this.pages.anchors(this.key), ...live])];
  }

  private beyond(): LiveMessage[] {
    const { located, messages } = this.window;
    const { overlay } = this.conversations.of(this.key).output;
    const loaded = new Set(overlay.entries.length ? messages.map(({ id }) => id) : []);
    return overlay.beyond((id) => located.has(id) || loaded.has(id));
  }

  private place(id: string, live: LiveMessage[]): Pick<Located, 'id' | 'position'> | undefined {
    const { located, messages, extent } = this.window;
    if (located.has(id)) return located.get(id);
    const loaded = messages.findIndex((message) => message.id === id);
    if (loaded >= 0) return { id, position: (extent?.start ?? 0) + loaded };
    const index = live.findIndex(({ message, was }) => message.id === id || was === id);
    return index < 0
      ? undefined
      : { id: live[index]!.message.id, position: (extent?.total ?? (extent?.start ?? 0) + messages.length) + index };
  }

  private flush(): void {
    if (this.disposed || !this.list.find(this.key)) return;
    const conversation = this.conversations.of(this.key);
    const { overlay } = conversation.output;
    const { extent, messages, rail } = this.window;
    const live = this.beyond();
    // A message counts as gone only once the whole transcript has been asked for it.
    const knowsAll = typeof extent?.total === 'number';
    this.fields ??= this.pages.fields(
      conversation,
      { extent, rail },
      (id) => this.place(id, live) ?? (knowsAll && this.asked.has(id) ? null : undefined),
    );
    this.targets = new Set(this.fields.session.links);
    const state = {
      fields: { ...this.fields, progress: overlay.progress },
      messages: (extent?.atEnd ? [...messages, ...live.map(({ page }) => page)] : messages).map((message) =>
        conversation.corrected(message),
      ),
    };
    const before = this.sent;
    this.sent = state;
    if (!before) return this.send({ epoch: this.epoch, seq: 0, snapshot: state });
    const delta = diffView(before, state, isDeepStrictEqual);
    if (delta.order) {
      const shown = new Set(before.messages.map(({ id }) => id));
      const lasting = overlay.entries.map(({ message: { id }, was }): [string, string] => [
        was && shown.has(was) ? was : id,
        this.window.located.get(id)?.id ?? id,
      ]);
      delta.renamed = lasting.filter(([from, to]) => from !== to && shown.has(from));
    }
    if (Object.keys(delta).length) this.send({ epoch: this.epoch, seq: ++this.seq, delta });
  }
}
