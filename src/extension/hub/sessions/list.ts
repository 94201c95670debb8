import { hash } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { nanoid } from 'nanoid';
import { defined } from '../../protocol/json.ts';
import { oneLine } from '../../protocol/text.ts';
import { sharing } from '../../system/sharing.ts';
import type { Database } from '../base/database.ts';
import type { Project } from '../base/projects.ts';
import { Collection } from '../base/tables.ts';
import type { Found } from '../history/catalog.ts';
import { isInMemory, type Place, placeId } from '../history/placeId.ts';
import { type Entry, idOf, isEmpty, ownerOf, titleOf } from './entry.ts';

const termsOf = (entry: Entry): string[] => [
  ownerOf(entry),
  ...(entry.host ? [] : [`in ${entry.worktree ?? entry.project}`]),
  ...(entry.summary?.parentId ? [`child of ${entry.agent}:${entry.summary.parentId}`] : []),
  ...(entry.nativeId && isInMemory(entry.place) ? [`replayed ${entry.nativeId}`] : []),
  ...(entry.origin ? [`from ${entry.origin.owner}`] : []),
];

/** Why a tab went on in another conversation: after /clear, or to go back further than the agent can. */
export type Split = 'cleared' | 'rewound';

/** Listeners are called inside the transaction that makes the change, so what they store is stored with it. */
interface Events {
  /** Anything about a session other than its messages. `anchors` are the messages that its markers and cards are on. */
  changed: [key: string, what?: 'preview' | 'anchors'];
  transcript: [key: string];
  /** What windows show beside the rows, such as when each folder was last read. */
  overview: [];
  /** The list has sessions that it did not have. */
  discovered: [];
  deleted: [key: string];
  /** The person has removed the last session that had this owner name. */
  forgotten: [entry: Entry];
  /** A session got its agent's id, or its agent's own name, and with it another owner name. */
  renamed: [from: string, to: string];
  /** `key` now stands for a new conversation, and the one that it stood for is listed as `former`. */
  split: [key: string, former: Entry, why: Split];
}

/** The durable list of sessions. */
export class SessionList extends EventEmitter<Events> {
  private readonly entries: Collection<Entry>;
  /** When the person removed each session from Muster, by id. Only a later message brings one back. */
  private readonly removed: Collection<{ at: number }>;
  private readonly shared = sharing();

  constructor(private readonly db: Database) {
    super();
    this.setMaxListeners(0);
    this.entries = new Collection<Entry>(
      db,
      'sessions',
      termsOf,
      ({ key, agent, workdir }) => !!key && !!agent && !!workdir,
    );
    for (const entry of this.all()) this.share(entry);
    this.removed = new Collection(db, 'removed');
  }

  all(): Entry[] {
    return this.entries.all();
  }

  find(key: string): Entry | undefined {
    return this.entries.get(key);
  }

  get(key: string): Entry {
    const entry = this.find(key);
    if (!entry) throw new Error('Muster does not have this session.');
    return entry;
  }

  /** The sessions that a durable name stands for: one for each machine that has it, this one first. */
  owned(owner: string): Entry[] {
    return this.entries.find(owner).toSorted((a, b) => Number(!!a.host) - Number(!!b.host));
  }

  byNativeId({ agent, host }: Pick<Entry, 'agent' | 'host'>, nativeId: string): Entry | undefined {
    return this.entries.find(`${agent}:${nativeId}`).find((entry) => entry.host === host);
  }

  /** The session that an agent means, by its key or its id. */
  named(name: string): Entry {
    const id = name.trim();
    const entry =
      this.find(id) ?? this.owned(id.replace(/@[^@]*$/, '')).find((each) => idOf(each) === id) ?? this.owned(id)[0];
    if (!entry) throw new Error(`There is no session with the id "${oneLine(id, 100)}".`);
    return entry;
  }

  children(entry: Entry): Entry[] {
    return this.entries.find(`child of ${ownerOf(entry)}`).filter(({ host }) => host === entry.host);
  }

  /** The sessions in one checkout on this machine. */
  inCheckout(folder: string): Entry[] {
    return this.entries.find(`in ${folder}`);
  }

  startedFrom(owner: string): Entry[] {
    return this.entries.find(`from ${owner}`);
  }

  /** Announces that something has changed which a session's row or page shows. */
  touch(key: string, what?: 'preview' | 'anchors'): void {
    this.emit('changed', key, what);
  }

  touchOwned(owner: string, what?: 'anchors'): void {
    for (const { key } of this.owned(owner)) this.touch(key, what);
  }

  /** Deletes a session with its subagents, and keeps sweeps from adding them again. */
  remove(entry: Entry): void {
    this.db.transaction(() => {
      for (const child of this.children(entry)) this.remove(child);
      if (entry.nativeId) this.removed.set(idOf(entry), { at: Math.max(Date.now(), entry.summary?.updatedAt ?? 0) });
      this.delete(entry.key);
      // The same conversation on another machine keeps the records that they share.
      if (!this.owned(ownerOf(entry)).length) this.emit('forgotten', entry);
    });
  }

  add(fields: Omit<Entry, 'key' | 'createdAt' | 'observedAt'>): Entry {
    return this.put({ ...fields, key: nanoid(), createdAt: Date.now(), observedAt: Date.now() });
  }

  update(key: string, patch: Partial<Entry>): Entry {
    return this.put({ ...this.get(key), ...patch });
  }

  delete(key: string): void {
    this.db.transaction(() => {
      this.entries.set(key, undefined);
      this.emit('deleted', key);
    });
    this.touch(key);
  }

  /** Gives a session the id that its agent confirmed. Its markers and cards follow. */
  bind(key: string, nativeId: string, place: string): void {
    const entry = this.get(key);
    if (entry.nativeId === nativeId) return void this.update(key, { ours: true });
    this.db.transaction(() => {
      // The sweep may have met the transcript first.
      const twin = this.byNativeId(entry, nativeId);
      if (twin) this.delete(twin.key);
      const bound = this.update(key, { nativeId, place, ours: true, summary: twin?.summary, stamp: twin?.stamp });
      this.rebind(ownerOf(entry), ownerOf(bound));
    });
    this.emit('transcript', key);
  }

  /**
   * The process under `key` now runs a new conversation. The key, and with it the tab, the draft and the queue, goes
   * to that one. The old conversation keeps its markers and cards, under a new key.
   */
  continueAs(key: string, nativeId: string): void {
    const old = this.get(key);
    const { agent, place = '', workdir, realWorkdir, project, worktree } = old;
    this.db.transaction(() => {
      if (old.summary || old.firstPrompt) {
        // A spawned session does not escape its depth by clearing.
        const origin = old.origin?.type === 'spawn' ? old.origin : undefined;
        this.put({
          key,
          agent,
          workdir,
          realWorkdir,
          project,
          worktree,
          origin,
          createdAt: Date.now(),
          observedAt: Date.now(),
        });
        const former = this.put({ ...old, key: nanoid(), continuedIn: `${agent}:${nativeId}` });
        this.emit('split', key, former, 'cleared');
        this.emit('transcript', former.key);
      }
      this.bind(key, nativeId, place);
    });
  }

  /**
   * The session under `key` goes on as a fork of its own conversation, which its next launch makes. It keeps its markers
   * and cards. The conversation as it was stays listed, archived.
   */
  forkInPlace(key: string, messageId: string | undefined): void {
    const old = this.get(key);
    const { nativeId: id = '', summary, stamp: _, modifiedAt: _at, ...kept } = old;
    this.db.transaction(() => {
      const forkOf = messageId ? { id, messageId } : undefined;
      const fresh = this.put({
        ...kept,
        forkOf,
        name: old.name ?? summary?.name,
        firstPrompt: messageId && titleOf(old),
      });
      this.rebind(ownerOf(old), ownerOf(fresh));
      const former = this.put({ ...old, key: nanoid(), archived: true, pinned: undefined, origin: undefined });
      this.emit('split', key, former, 'rewound');
      for (const each of [key, former.key]) this.emit('transcript', each);
    });
  }

  /** `isWatched` tells the places that some window still uses. */
  found(place: Place, batch: (Found & Project)[], isWatched: (place?: string) => boolean = () => false): void {
    const { agent, host } = place;
    let discovered = false;
    this.db.note(() => {
      for (const { id, stamp, summary: fresh, modifiedAt, project, worktree, realWorkdir } of batch) {
        const [replayed] = place.adopts ? this.entries.find(`replayed ${id}`) : [];
        const known = this.byNativeId(place, id) ?? replayed;
        // Another ACP agent's command wraps this one, and the conversation stays with that.
        if (known && known.agent !== agent && isWatched(known.place)) continue;
        const fullId = idOf({ key: '', agent, nativeId: id, host });
        if (!known && (fresh.updatedAt ?? 0) <= (this.removed.get(fullId)?.at ?? -1)) continue;
        discovered ||= !known;
        const { name, title, notes, controls, controlsAt } = known?.summary ?? {};
        const summary = {
          // A title is not always within the two ends of a file, which are all that is read of another machine's.
          ...defined(fresh.partial ? { name, title, notes } : { notes }),
          updatedAt: modifiedAt,
          // Permissions that the transcript states without a time date from when they were first seen.
          controlsAt: fresh.controls?.mode === controls?.mode ? controlsAt : modifiedAt,
          ...defined(fresh),
        };
        const key = known?.key ?? this.keyFor(fullId);
        const createdAt = known?.createdAt ?? fresh.createdAt ?? modifiedAt;
        const seen = { place: placeId(place), observedAt: Date.now(), missing: undefined, summary, stamp, modifiedAt };
        // A deleted worktree no longer says which repository it belonged to.
        const folder = known?.worktree && !worktree ? known : { project, worktree };
        this.put({
          ...known,
          ...seen,
          key,
          agent,
          host,
          nativeId: id,
          createdAt,
          workdir: fresh.workdir,
          realWorkdir,
          project: folder.project,
          worktree: folder.worktree,
        });
        if (known && known.agent !== agent) this.rebind(ownerOf(known), ownerOf(this.get(key)));
        this.emit('transcript', key);
      }
    });
    if (discovered) this.emit('discovered');
  }

  /** Their transcripts are gone. They stay in the list, and one that had no message can start afresh. */
  lost(place: Place, ids: string[], lastSeenAt: number): void {
    this.db.transaction(() => {
      for (const entry of ids.flatMap((id) => this.byNativeId(place, id) ?? [])) {
        const gone = isEmpty(entry) ? { summary: undefined } : { missing: true };
        this.update(entry.key, { ...gone, stamp: undefined, observedAt: Math.max(entry.observedAt, lastSeenAt) });
        this.emit('transcript', entry.key);
      }
    });
  }

  private rebind(from: string, to: string): void {
    this.emit('renamed', from, to);
    for (const { key, origin } of this.startedFrom(from))
      this.update(key, { origin: origin && { ...origin, owner: to } });
  }

  /** Derived from the id where it can be, so that open tabs outlive even the database. */
  private keyFor(id: string): string {
    const key = hash('sha256', id, 'base64url').slice(0, 21);
    return this.find(key) ? nanoid() : key;
  }

  /** A copy of these names for each session would be a fifth of the list's memory. */
  private share(entry: Entry): void {
    for (const field of ['agent', 'place', 'workdir', 'realWorkdir', 'project'] as const)
      if (entry[field]) entry[field] = this.shared(entry[field]);
    if (entry.summary?.workdir) entry.summary.workdir = this.shared(entry.summary.workdir);
  }

  private put(entry: Entry): Entry {
    this.share(entry);
    this.entries.set(entry.key, entry);
    this.touch(entry.key);
    return entry;
  }
}
