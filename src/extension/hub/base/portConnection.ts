import type { MessagePort, Worker } from 'node:worker_threads';
import {
  createMessageConnection,
  type MessageConnection,
  PortMessageReader,
  PortMessageWriter,
} from 'vscode-jsonrpc/node';

export const connectPort = (port: MessagePort | Worker): MessageConnection =>
  createMessageConnection(new PortMessageReader(port), new PortMessageWriter(port));
