import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import type { Json } from '../../../protocol/json.ts';

/** Carries MCP inside the CLI's control requests, so that Muster's tools need no process or port of their own. */
export class ToolChannel implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  private readonly waiting = new Map<unknown, (reply: Json) => void>();

  /** `notify` takes what is no reply, such as progress. */
  constructor(private readonly notify: (message: JSONRPCMessage) => void) {}

  async start(): Promise<void> {}

  async close(): Promise<void> {
    this.onclose?.();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!('id' in message) || 'method' in message) return this.notify(message);
    this.waiting.get(message.id)?.(message);
    this.waiting.delete(message.id);
  }

  /** The CLI expects a reply even to a notification. */
  receive(message: Json, reply: (reply: Json) => void): void {
    if (message.id === undefined) reply({ jsonrpc: '2.0', id: 0, result: {} });
    else this.waiting.set(message.id, reply);
    this.onmessage?.(message as JSONRPCMessage);
  }
}
