// What the agents' own edit tools did, from their transcripts.
import fs from 'node:fs/promises';
import type { SessionEdit } from '../../../protocol/changes.ts';
import { realPath } from '../../../system/paths.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { type Entry, recencyOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import { fullPath } from './folders.ts';

/** A message's place in its conversation, and its time, for the subagents. */
export interface Point {
  position: number;
  at: number;
}

export const timeOf = (at: string | undefined): number | undefined => Date.parse(at ?? '') || undefined;

export class EditCalls {
  private readonly inherited = new Map<string, Promise<number>>();

  constructor(
    private readonly list: SessionList,
    private readonly places: Places,
    private readonly history: ConversationHistory,
  ) {
    list.on('deleted', (key) => this.inherited.delete(key)).on('split', (key) => this.inherited.delete(key));
  }

  /** The edits of a session and its subagents between two points, the oldest first, with full paths. */
  async of(key: string, from?: Point, to?: Point, withInherited = false): Promise<SessionEdit[]> {
    const entry = this.list.get(key);
    const [own, later] = [await this.read(entry, from?.position), to ? await this.read(entry, to.position) : []];
    const children = await Promise.all(this.list.children(entry).map((child) => this.read(child)));
    const until = own.length && !withInherited ? await this.inheritedUntil(entry) : 0;
    return [
      ...own.slice(0, own.length - later.length).filter(({ at }) => (timeOf(at) ?? Infinity) > until),
      ...children
        .flat()
        .filter(({ at }) => (timeOf(at) ?? 0) >= (from?.at ?? 0) && (timeOf(at) ?? 0) < (to?.at ?? Infinity)),
    ].toSorted((a, b) => (a.at ?? '').localeCompare(b.at ?? ''));
  }

  /** What a session and its subagents did in a recent stretch of time. The edited files have their real paths. */
  async during(key: string, from: number, to: number): Promise<{ edited: Set<string>; popsStash: boolean }> {
    const entry = this.list.find(key);
    const children = entry ? this.list.children(entry).filter((child) => recencyOf(child) >= from) : [];
    const files: string[] = [];
    let popsStash = false;
    for (const each of entry ? [entry, ...children] : [])
      for (const step of await this.history.steps(each.key, from)) {
        if (step.at < from || step.at > to) continue;
        files.push(...step.edited.map((file) => fullPath(each, file)));
        popsStash ||= step.popsStash;
      }
    return { edited: new Set(await Promise.all(files.map(realPath))), popsStash };
  }

  /** A fork repeats the conversation that it was made from. This is the time of the last edit that it has from there. */
  inheritedUntil(entry: Entry): Promise<number> {
    if (!this.inherited.has(entry.key)) {
      const finding = this.findInherited(entry);
      this.inherited.set(entry.key, finding);
      finding.catch(() => this.inherited.delete(entry.key));
    }
    return this.inherited.get(entry.key)!;
  }

  private async findInherited(entry: Entry): Promise<number> {
    const { agent, host, origin, summary } = entry;
    if (origin?.type === 'fork') return entry.createdAt;
    if (!summary?.firstMessageId || summary.parentId) return 0;
    // Some forks name their source. Others only begin with the same message.
    const named = summary.forkedFrom && this.list.byNativeId(entry, summary.forkedFrom);
    const alike = this.list
      .all()
      .filter((other) => other.summary?.firstMessageId === summary.firstMessageId && other.key !== entry.key)
      .filter(
        (other) => other.agent === agent && other.host === host && other.summary?.createdAt === summary.createdAt,
      );
    const sources = named ? [named] : [];
    for (const other of named ? [] : alike)
      if ((await this.bornAt(other)) < (await this.bornAt(entry))) sources.push(other);
    if (!sources.length) return 0;
    const nameOf = ({ at, path }: SessionEdit): string => `${at} ${path}`;
    const theirs = new Set((await Promise.all(sources.map((source) => this.read(source)))).flat().map(nameOf));
    return timeOf((await this.read(entry)).findLast((edit) => theirs.has(nameOf(edit)))?.at) ?? 0;
  }

  /** When a transcript was made. For one that has been copied since, its last message stands in. */
  private async bornAt(entry: Entry): Promise<number> {
    const ref = !entry.host && this.places.ref(entry.key);
    const [location] = ref ? await this.places.reader.locations([ref]) : [];
    const stats = location?.file ? await fs.stat(location.file).catch(() => undefined) : undefined;
    return Math.min(stats?.birthtimeMs || Infinity, recencyOf(entry));
  }

  private async read(entry: Entry, from = 0): Promise<SessionEdit[]> {
    const ref = this.places.ref(entry.key);
    const calls = ref ? await this.places.reader.edits(ref, from) : [];
    return calls.flatMap(({ id, at, edits = [] }) =>
      edits.map((edit) => ({
        ...edit,
        path: fullPath(entry, edit.path),
        movedTo: edit.movedTo && fullPath(entry, edit.movedTo),
        sessionKey: entry.key,
        messageId: id,
        at,
      })),
    );
  }
}
