import { randomBytes, timingSafeEqual, hash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { type Endpoint, ENDPOINT_FILE } from '../../protocol/hub.ts';
import { obj, parseJson, str } from '../../protocol/json.ts';
import { renameSync } from '../base/rename.ts';

/** A socket's whole path must fit in about a hundred bytes. */
const LONGEST_FOLDER = 70;
const PREFIX = 'muster-';

export interface Listening extends Endpoint {
  /** Where agents reach Muster's tools. */
  toolsSocket: string;
  close(): void;
}

function socketPath(): string {
  if (process.platform === 'win32') return `\\\\.\\pipe\\${PREFIX}${randomBytes(16).toString('hex')}`;
  const temporary = Buffer.byteLength(os.tmpdir()) > LONGEST_FOLDER ? '/tmp' : os.tmpdir();
  return path.join(fs.mkdtempSync(path.join(temporary, PREFIX)), 'hub');
}

const toolsSocketOf = (socket: string): string => `${socket}-tools`;

function removeSocket(socket: string | undefined): void {
  if (!socket || process.platform === 'win32' || !path.basename(path.dirname(socket)).startsWith(PREFIX)) return;
  try {
    for (const file of [socket, toolsSocketOf(socket)]) fs.rmSync(file, { force: true });
    fs.rmdirSync(path.dirname(socket));
  } catch {
    // The system has cleared it already.
  }
}

export const sameSecret = (a: string, b: unknown): boolean =>
  timingSafeEqual(hash('sha256', a, 'buffer'), hash('sha256', String(b), 'buffer'));

/** Listens in a folder that only this user can enter, and tells windows where through a file in `folder`. */
export async function listen(
  folder: string,
  onConnection: (socket: net.Socket, secret: string) => void,
  onTools: (socket: net.Socket) => void,
): Promise<Listening> {
  const file = path.join(folder, ENDPOINT_FILE);
  if (fs.existsSync(file)) removeSocket(str(obj(parseJson(fs.readFileSync(file, 'utf8'))).socket));
  const endpoint: Endpoint = { socket: socketPath(), secret: randomBytes(32).toString('hex'), pid: process.pid };
  const server = net.createServer((socket) => onConnection(socket, endpoint.secret));
  const toolsSocket = toolsSocketOf(endpoint.socket);
  await Promise.all(
    [server.listen(endpoint.socket), net.createServer(onTools).listen(toolsSocket)].map((each) =>
      once(each, 'listening'),
    ),
  );
  fs.writeFileSync(`${file}.new`, JSON.stringify(endpoint), { mode: 0o600 });
  renameSync(`${file}.new`, file);
  return {
    ...endpoint,
    toolsSocket,
    close() {
      fs.rmSync(file, { force: true });
      server.close();
      removeSocket(endpoint.socket);
    },
  };
}
