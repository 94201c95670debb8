import { hash } from 'node:crypto';
import fs from 'node:fs/promises';
import path from 'node:path';
import { customAlphabet } from 'nanoid';
import { coalesced } from '../../../protocol/async.ts';
import { LIMITS, megabytes } from '../../../protocol/limits.ts';
import { LineMap, linesOf } from '../../../protocol/lineMapping.ts';
import {
  goesWithSession,
  type LineRange,
  type PlacedThread,
  type ReviewComment,
  type Thread,
} from '../../../protocol/review.ts';
import { count, cut } from '../../../protocol/text.ts';
import { isInside } from '../../../system/paths.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import { Collection, Table } from '../../base/tables.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';

const FOLLOW_MS = 2000;
/** Thread ids are short, because models have to copy them into tool calls. */
const threadId = customAlphabet('23456789abcdefghjkmnpqrstuvwxyz', 8);

export async function readSource(file: string): Promise<string> {
  const stats = await fs.stat(file).catch(() => undefined);
  if (!stats?.isFile()) throw new Error(`There is no file ${file}.`);
  if (stats.size > LIMITS.commentedFileBytes)
    throw new Error(`${file} is larger than ${megabytes(LIMITS.commentedFileBytes)}, and takes no comments.`);
  const text = await fs.readFile(file, 'utf8');
  if (text.includes('\0')) throw new Error(`${file} is a binary file, and has no lines.`);
  return text;
}

function checkedBody(body: string): string {
  if (!body.trim()) throw new Error('The comment is empty.');
  if (body.length > LIMITS.commentCharacters)
    throw new Error(`A comment has ${LIMITS.commentCharacters.toLocaleString('en')} characters at most.`);
  return body;
}

export type NewThread = Pick<Thread, 'file' | 'severity' | 'owners'> & {
  text: string;
  range: LineRange;
  comment: Omit<ReviewComment, 'at'>;
};

/** Review threads. Each keeps the text that it began on, and its place is always worked out from that. */
export class Threads {
  private readonly threads: Collection<Thread>;
  private readonly texts: Table<string>;
  /** For each thread, its place on disk (null if gone), and the state of the file that this is true of. */
  private readonly places = new Map<string, { range: LineRange | null; stamp: string }>();

  constructor(
    private readonly db: Database,
    list: SessionList,
    private readonly announce: (id: string, owners: string[]) => void,
  ) {
    this.threads = new Collection<Thread>(
      db,
      'threads',
      ({ owners, base, status }) => [...owners, base.hash, status],
      ({ owners, base }) => Array.isArray(owners) && !!base,
    );
    this.texts = new Table(db, 'thread_texts');
    setInterval(() => this.followOpen().catch(logError), FOLLOW_MS).unref();
    list.on('forgotten', (entry) => this.disown(ownerOf(entry))).on('renamed', (from, to) => this.rebind(from, to));
  }

  all(): PlacedThread[] {
    return this.threads.all().map((thread) => this.placed(thread));
  }

  find(id: string): PlacedThread | undefined {
    const thread = this.threads.get(id);
    return thread && this.placed(thread);
  }

  get(id: string): PlacedThread {
    const thread = this.find(id);
    if (!thread) throw new Error(`There is no review thread "${id}".`);
    return thread;
  }

  of(owner: string): PlacedThread[] {
    return this.threads
      .find(owner)
      .map((thread) => this.placed(thread))
      .toSorted((a, b) => a.comments[0]!.at - b.comments[0]!.at);
  }

  baseText(textHash: string): string {
    return this.texts.get(textHash) ?? '';
  }

  create({ text, range: { line, endLine }, comment, ...rest }: NewThread): PlacedThread {
    const lines = linesOf(text);
    const last = lines.length - (lines.at(-1) === '' && comment.source ? 1 : 0);
    if (endLine < line) throw new Error('endLine lies before line.');
    if (line < 1 || endLine > last)
      throw new Error(
        `${path.basename(rest.file)} has ${count(last, 'line')}, so line ${line > last || line < 1 ? line : endLine} does not exist.`,
      );
    const base = { line, endLine, hash: hash('sha256', text, 'base64url') };
    const comments = [{ ...comment, body: checkedBody(comment.body), at: Date.now() }];
    const thread: Thread = {
      ...rest,
      id: threadId(),
      base,
      quote: cut(lines.slice(line - 1, Math.min(endLine, line + 9)).join('\n'), 1000),
      status: 'open',
      comments,
    };
    this.db.transaction(() => {
      if (!this.threads.find(base.hash).length) this.texts.set(base.hash, text);
      this.put(thread);
    });
    return this.placed(thread);
  }

  update(
    id: string,
    {
      comment,
      owner,
      ...change
    }: Partial<Pick<Thread, 'status' | 'file'>> & { comment?: Omit<ReviewComment, 'at'>; owner?: string },
  ): void {
    const { comments, owners } = this.get(id);
    this.put({
      ...this.threads.get(id)!,
      ...change,
      comments: comment ? [...comments, { ...comment, body: checkedBody(comment.body), at: Date.now() }] : comments,
      owners: owner && !owners.includes(owner) ? [...owners, owner] : owners,
    });
  }

  /** Changes the person's own comment that was made at `at`. Null deletes it, and the thread with its last comment. */
  changeComment(id: string, at: number, body: string | null): void {
    const { comments } = this.get(id);
    const index = comments.findIndex((comment) => comment.at === at && !comment.source);
    if (index < 0) throw new Error('That comment has been deleted.');
    if (body === null && comments.length === 1) return this.delete(id);
    const changed =
      body === null
        ? comments.toSpliced(index, 1)
        : comments.with(index, { ...comments[index]!, body: checkedBody(body) });
    this.put({ ...this.threads.get(id)!, comments: changed });
  }

  delete(id: string): void {
    const { base, owners } = this.get(id);
    this.db.transaction(() => {
      this.threads.set(id, undefined);
      if (!this.threads.find(base.hash).length) this.texts.set(base.hash, undefined);
    });
    this.announce(id, owners);
  }

  /** A file or a folder was renamed in an editor. */
  move(from: string, to: string): void {
    for (const { id, file } of this.threads.all())
      if (isInside(from, file)) this.update(id, { file: path.join(to, path.relative(from, file)) });
  }

  private rebind(from: string, to: string): void {
    for (const thread of this.threads.find(from))
      this.put({ ...thread, owners: thread.owners.map((owner) => (owner === from ? to : owner)) });
  }

  /** Brings the places of these threads up to date with the disk. */
  async follow(threads: Thread[]): Promise<void> {
    for (const [file, inFile] of Map.groupBy(threads, (thread) => thread.file)) {
      const stamp = await fs.stat(file).then(
        ({ mtimeMs, size }) => `${file} ${mtimeMs} ${size}`,
        () => 'gone',
      );
      const stale = inFile.filter(({ id }) => this.places.get(id)?.stamp !== stamp);
      const text = stale.length ? await readSource(file).catch(() => undefined) : undefined;
      for (const [baseHash, sharing] of Map.groupBy(stale, ({ base }) => base.hash)) {
        const map = text === undefined ? undefined : new LineMap(this.baseText(baseHash), text);
        for (const thread of sharing) {
          const before = JSON.stringify(this.placed(thread));
          this.places.set(thread.id, { range: map?.range(thread.base) ?? null, stamp });
          if (JSON.stringify(this.placed(thread)) !== before) this.announce(thread.id, thread.owners);
        }
      }
    }
  }

  private readonly followOpen = coalesced(() => this.follow(this.threads.find('open')));

  private disown(owner: string): void {
    for (const thread of this.threads.find(owner)) {
      if (goesWithSession(thread)) this.delete(thread.id);
      else this.put({ ...thread, owners: thread.owners.filter((each) => each !== owner) });
    }
  }

  private placed(thread: Thread): PlacedThread {
    const range = this.places.get(thread.id)?.range;
    return {
      ...thread,
      line: (range ?? thread.base).line,
      endLine: (range ?? thread.base).endLine,
      outdated: range === null,
    };
  }

  private put(thread: Thread): void {
    this.threads.set(thread.id, thread);
    this.announce(thread.id, thread.owners);
  }
}
