import type { Message } from '../../protocol/message.ts';
import type { AgentEvent } from '../agents/contract.ts';
import { logError } from '../base/log.ts';
import { previewOf } from '../history/summary.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Places } from '../sessions/places.ts';
import { Overlay } from './overlay.ts';

/** The time between two previews of one agent. It grows with the number of agents that are talking. */
const [QUICKEST_MS, MS_PER_TALKER, SLOWEST_MS] = [300, 25, 1000];
/** A token's own painting must not wait for the lists and cards that show the preview. */
const AFTER_TOKEN_MS = 30;
/** By this long after a turn, the transcript has whatever it will ever have of it. */
const OVERLAY_MS = 5000;

/** What an agent is saying now: the messages that are ahead of its transcript, and the latest as a preview. */
export class Output {
  /** How many wait to take a preview. */
  private static talking = 0;
  readonly overlay = new Overlay();
  preview?: string;
  /** The transcript is not getting the messages, so they stay here. */
  keepsAll = false;
  /** The turn finished and left nothing in the transcript, as some slash commands do. Its messages stay until the next. */
  keepsTurn = false;
  private previewAt = -Infinity;
  private previewTimer?: NodeJS.Timeout;

  /** `onStream` is called at every change of the overlay. */
  constructor(
    private readonly key: string,
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly hasAgent: () => boolean,
    private readonly onStream: () => void,
  ) {}

  get messages(): Message[] {
    return this.overlay.entries.map(({ message }) => message);
  }

  /** False if the event is not about output. */
  take(event: AgentEvent): boolean {
    const { overlay } = this;
    if (event.type === 'token') overlay.token(event.id, event.kind, event.text);
    else if (event.type === 'message') overlay.put(event.message, event.replaces);
    else if (event.type === 'restarted') overlay.drop(({ streaming }) => !!streaming);
    else if (event.type === 'cutOff')
      this.keepCutOff(({ id, streaming }) => (event.id ? id === event.id : !!streaming));
    else if (event.type === 'retracted') overlay.drop(({ id }) => event.ids.includes(id));
    else if (event.type === 'progress') overlay.setProgress(event.callId, event.text, event.append);
    else return false;
    if (event.type === 'cutOff' && !event.id) overlay.drop(({ streaming }) => !!streaming);
    this.updatePreview();
    this.onStream();
    return true;
  }

  /** Ends what was still streaming, and lets go of the turn's messages once the transcript has had its time. */
  endTurn(): void {
    this.keepCutOff(({ streaming }) => !!streaming);
    this.overlay.drop(({ streaming }) => !!streaming);
    const spent = new Set(this.keepsTurn ? [] : this.messages);
    this.keepsTurn = false;
    setTimeout(() => {
      this.overlay.drop((message) => spent.has(message) && !this.keepsAll);
      this.onStream();
    }, OVERLAY_MS).unref();
  }

  clear(): void {
    this.overlay.drop(() => true);
    [this.preview, this.keepsAll] = [undefined, false];
  }

  /** A reply that broke off stays in sight, though the agent's transcript will not have it. */
  private keepCutOff(matches: (message: Message) => boolean): void {
    const ref = this.list.find(this.key) && this.places.ref(this.key);
    for (const unsaved of this.overlay.cutOff(matches))
      if (ref) this.places.reader.keepUnsaved(ref, unsaved).catch(logError);
  }

  private updatePreview(): void {
    if (this.previewTimer) return;
    const due = this.previewAt + Math.min(Math.max(QUICKEST_MS, ++Output.talking * MS_PER_TALKER), SLOWEST_MS);
    this.previewTimer = setTimeout(
      () => {
        Output.talking--;
        [this.previewAt, this.previewTimer] = [performance.now(), undefined];
        this.takePreview();
      },
      Math.max(AFTER_TOKEN_MS, due - performance.now()),
    );
  }

  private takePreview(): void {
    const latest = this.overlay.entries.findLast(({ message }) => message.kind !== 'thinking')?.message;
    if (!latest || !this.hasAgent()) return;
    const tail = latest.streaming && latest.text.length > 160 && `…${latest.text.slice(-150).replace(/^\S*\s/, '')}`;
    const preview = previewOf(tail ? { ...latest, text: tail } : latest);
    if (!preview || preview === this.preview) return;
    this.preview = preview;
    this.list.touch(this.key, 'preview');
  }
}
