import { nanoid } from 'nanoid';
import { defined, type Json, obj, str } from '../../../protocol/json.ts';
import type { Message, TextMessage, ToolMessage, ToolStatus } from '../../../protocol/message.ts';
import { imagesOf, todosOf, todoTitle } from '../content.ts';
import { toolMessage } from './tools.ts';

const CHUNKS = new Map<unknown, 'assistant' | 'thinking' | 'user'>([
  ['agent_message_chunk', 'assistant'],
  ['agent_thought_chunk', 'thinking'],
  ['user_message_chunk', 'user'],
]);

/** Makes messages out of session updates. A text ends where anything else begins. */
export class Stream {
  open?: TextMessage;
  private openId?: unknown;
  private readonly calls = new Map<string, Json>();
  /** How calls ended, where Muster knows better than ACP's "failed". */
  private readonly stops = new Map<string, ToolStatus>();

  constructor(
    private readonly onMessage: (message: Message) => void,
    private readonly onToken?: (open: TextMessage, text: string) => void,
  ) {}

  take(update: Json): void {
    const kind = CHUNKS.get(update.sessionUpdate);
    if (kind) this.chunk(kind, update);
    else if (update.sessionUpdate === 'tool_call' || update.sessionUpdate === 'tool_call_update') this.call(update);
    else if (update.sessionUpdate === 'plan') {
      const [id, todos] = [nanoid(), todosOf(update.entries)];
      this.close();
      this.onMessage({
        id,
        callId: id,
        kind: 'tool',
        tool: 'todos',
        name: 'Plan',
        text: todoTitle(todos),
        todos,
        status: 'done',
      });
    }
  }

  /** Takes in what is new about a call, and returns all that is known of it. */
  call(update: Json): { call: Json; message: ToolMessage } {
    const id = String(update.toolCallId);
    if (!this.calls.has(id)) this.close();
    const call = {
      ...this.calls.get(id),
      ...Object.fromEntries(Object.entries(update).filter(([, value]) => (value ?? null) !== null)),
    };
    const message = toolMessage(call, this.stops.get(id));
    this.calls.set(id, call);
    this.onMessage(message);
    return { call, message };
  }

  /** The calls that have no result yet. */
  get running(): Json[] {
    return [...this.calls.values()].filter(({ status }) => status !== 'completed' && status !== 'failed');
  }

  /** The turn is being cancelled. Agents then report the calls that were under way as failed, or even as completed. */
  cancel(): void {
    for (const id of this.running.map(({ toolCallId }) => String(toolCallId)))
      if (!this.stops.has(id)) this.stops.set(id, 'interrupted');
  }

  deny(toolCallId: string): void {
    this.stops.set(toolCallId, 'denied');
    this.call({ toolCallId });
  }

  close(): void {
    const { open } = this;
    this.open = undefined;
    if (open && (open.text.trim() || open.images)) this.onMessage(open);
  }

  /** A call that has no result by the end of its turn will get none. */
  endTurn(interrupted = false): void {
    this.close();
    if (interrupted) this.cancel();
    for (const { toolCallId } of this.running) this.call({ toolCallId, status: 'failed' });
    this.calls.clear();
    this.stops.clear();
  }

  private chunk(kind: TextMessage['kind'], { content, messageId }: Json): void {
    if (this.open?.kind !== kind || this.openId !== messageId) this.close();
    const text = str(obj(content).text) ?? str(obj(content).uri) ?? '';
    const images = [...(this.open?.images ?? []), ...(imagesOf([content]) ?? [])];
    this.open = defined({
      id: this.open?.id ?? nanoid(),
      kind,
      text: (this.open?.text ?? '') + text,
      images: images.length ? images : undefined,
    });
    this.openId = messageId;
    this.onToken?.(this.open, text);
  }
}
