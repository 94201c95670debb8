import fs from 'node:fs/promises';
import path from 'node:path';
import { coalesced } from '../../../protocol/async.ts';
import type { Message } from '../../../protocol/message.ts';
import { logError } from '../../base/log.ts';
import { readFirstRecord } from '../../history/files/lines.ts';
import { localSource } from '../../history/files/localSource.ts';
import { readRecords } from '../../history/files/readRecords.ts';
import type { Live, Recorder } from '../acp/identity.ts';
import { geminiFormat } from './files.ts';

const FOLLOW_MS = 40;
/** The stream leaves out what reads as a change of mode, even if the model wrote it. */
const squeezed = ({ text }: Message): string => text.replace(/\[MODE_UPDATE\] \w+|\s+/g, '');

/** Follows the chat file through a turn, and gives each streamed message the id that it has there. */
export class ChatFollower implements Recorder {
  private file?: string;
  private offset = 0;
  private streamed: Message[] = [];
  private readonly stored = new Map<string, Message>();
  private readonly named = new Set<string>();
  /** Gemini rewinds a first turn that does not finish, prompt and all. */
  private erased = false;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly home: string,
    private readonly id: string,
    private readonly live: Live,
  ) {}

  replayed(): void {}

  async begin(prompt: Message): Promise<void> {
    this.file ??= await this.find();
    const size = await this.size();
    if (this.file && size === undefined)
      throw new Error("Gemini CLI's transcript of this conversation has been deleted, so it would save nothing more.");
    this.offset = size ?? 0;
    [this.streamed, this.erased] = [[prompt], false];
    this.timer = setInterval(() => this.follow().catch(logError), FOLLOW_MS);
  }

  add(message: Message): void {
    if (message.kind !== 'tool') this.streamed.push(message);
  }

  async end(turn: Parameters<Recorder['end']>[0]): ReturnType<Recorder['end']> {
    clearInterval(this.timer);
    await this.follow();
    if (turn !== 'finished') for (const { id, kind } of this.streamed) if (kind === 'assistant') this.live.cutOff(id);
    const unwritten = !!this.file && this.streamed.some(({ kind }) => kind === 'user');
    this.stored.clear();
    this.named.clear();
    return { erased: this.erased || unwritten };
  }

  private async size(): Promise<number | undefined> {
    return this.file ? (await fs.stat(this.file).catch(() => undefined))?.size : undefined;
  }

  private async find(): Promise<string | undefined> {
    for await (const name of fs.glob(`tmp/*/chats/session-*-${this.id.replace(/[^\w-]/g, '_').slice(0, 8)}.jsonl`, {
      cwd: this.home,
    })) {
      const file = path.join(this.home, name);
      if ((await readFirstRecord(localSource, file))?.sessionId === this.id) return file;
    }
    return undefined;
  }

  private readonly follow = coalesced(async () => {
    const end = await this.size();
    if (!this.file || end === undefined) return;
    this.offset = await readRecords(
      localSource,
      geminiFormat,
      { path: this.file, dialect: '' },
      { start: this.offset, end },
      (record) => {
        if (record?.cutFrom) this.erased = true;
        for (const piece of record?.pieces ?? []) {
          if ('message' in piece && piece.message.kind !== 'tool' && !this.named.has(piece.message.id))
            this.stored.set(piece.message.id, piece.message);
        }
      },
    );
    for (const message of this.stored.values()) {
      // A turn has one prompt, to which Gemini may have added files.
      const isIt = (each: Message | undefined): boolean =>
        each?.kind === message.kind && (each.kind === 'user' || squeezed(each) === squeezed(message));
      if (!this.streamed.some(isIt) && isIt(this.live.open())) this.live.close();
      const index = this.streamed.findIndex(isIt);
      if (index < 0) continue;
      this.stored.delete(message.id);
      this.named.add(message.id);
      this.live.rename(this.streamed.splice(index, 1)[0]!.id, message);
    }
  });
}
