import path from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { coalesced } from '../../protocol/async.ts';
import {
  callsForYou,
  isOnMap,
  type Namesakes,
  lookOf,
  type Placed,
  type Project,
  projectIdOf,
  searchTextOf,
  wordsIn,
} from '../../protocol/map.ts';
import type { Brief, QuickFilter } from '../../protocol/overview.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { STALE_MS } from '../../protocol/status.ts';
import { baseName, folded } from '../../protocol/text.ts';
import { conflictLabel, hasWork, type WorktreeRow } from '../../protocol/worktrees.ts';
import { glanceOf } from '../glance.ts';
import type { SessionStore } from '../sessionStore.ts';
import { namesakesOf } from './namesakes.ts';

/** A turn without a message for this long counts as silent. */
const SILENT_MS = 600_000;
const AT_A_TIME = 2000;

/** A session of the overview. `text` is what the filter looks in, made when it first does. */
export type Member = Placed & { row: SessionRow; text?: string };

export interface Filter {
  text: string;
  quick?: QuickFilter;
}

const memberOf = (row: SessionRow, worktree?: WorktreeRow): Member =>
  Object.assign(lookOf(row), glanceOf(row), {
    row,
    key: row.key,
    createdAt: row.createdAt,
    updatedAt: row.updatedAt,
    runs: row.process.value === 'running' || row.process.value === 'launching',
    unlanded: worktree && !row.review && hasWork(worktree),
  });

function checkOf(worktree: WorktreeRow | undefined): Brief['check'] {
  if (!worktree) return undefined;
  const { doing, standing, refusal, check } = worktree;
  if (doing ?? standing?.merged) return { label: doing ?? 'Landed' };
  if (conflictLabel(worktree)) return { label: 'Conflict', passed: false };
  // A cause outside the worktree, such as a busy checkout, is no verdict on its work.
  if (refusal) return { label: 'Did not land', passed: worktree.fixable ? false : undefined };
  return (
    check &&
    (check.outdated ? { label: 'Outdated' } : { label: check.passed ? 'Passed' : 'Failed', passed: check.passed })
  );
}

/** The sessions that the overview is about. Only those that change are looked at again. */
export class Fleet {
  /** Rises with every change that can move a line. */
  version = 0;
  private members?: Map<string, Member>;
  /** The rows that are still to become members. */
  private unread?: Iterator<SessionRow>;
  private readonly projects = new Map<string, Project>();
  /** Absent since a project has come, which may also outdate the members' texts. */
  private names?: Namesakes;
  private scriptedKeys = new Set<string>();

  constructor(private readonly store: SessionStore) {
    store.changed.event((changes) => {
      for (const { before, after } of this.members ? changes : []) this.take((after ?? before)!.key, after);
    });
    store.worktreesChanged.event(() => this.version++);
    store.coverageChanged.event(() => this.renew());
  }

  get size(): number {
    return this.all.size;
  }

  get scripted(): number {
    return this.scriptedKeys.size;
  }

  /** They hold for all projects, so that no filter changes a name. */
  get namesakes(): Namesakes {
    if (this.names) return this.names;
    for (const member of this.all.values()) member.text = undefined;
    return (this.names = namesakesOf(this.projects.values()));
  }

  /** What was running counts as unknown once its evidence is old, with no change to its row. */
  renew(): void {
    for (const { key, row } of this.members?.values() ?? [])
      if (row.owner === 'other') this.take(key, this.store.get(key));
  }

  /** Takes in the list a part at a time, so that a long one does not hold up the window. */
  readonly fill = coalesced(async () => {
    this.read(AT_A_TIME);
    while (this.unread) await breathe().then(() => this.unread && this.read(AT_A_TIME));
  });

  /** The same for the texts that a filter looks in. */
  async fillTexts(): Promise<void> {
    let made = 0;
    for (const member of this.all.values()) {
      if (member.text) continue;
      this.describe(member);
      if (++made % AT_A_TIME === 0) await breathe();
    }
  }

  drop(): void {
    this.members = this.unread = this.names = undefined;
    this.projects.clear();
    this.version++;
  }

  get(key: string): Member | undefined {
    return this.all.get(key);
  }

  /** Archived sessions show only while they wait, or when words find them. */
  matching({ text, quick }: Filter): Member[] {
    const [words, now] = [wordsIn(text), Date.now()];
    return [...this.all.values()].filter(
      (member) => this.fits(member, words) && (!quick || this.is(member, quick, now)),
    );
  }

  fits(member: Member, words: string[]): boolean {
    if (!words.length) return !member.archived || callsForYou(member);
    const text = (this.names && member.text) || this.describe(member);
    return words.every((word) => text.includes(word) || (word === 'silent' && this.is(member, word, Date.now())));
  }

  is(member: Member, quick: QuickFilter, now: number): boolean {
    const { mood, row } = member;
    switch (quick) {
      case 'needsMe':
        return callsForYou(member);
      case 'running':
        return mood === 'working';
      case 'finished':
        return mood === 'finished';
      case 'silent':
        return mood === 'working' && !row.awaits && now - Math.max(row.updatedAt, row.activity.at ?? 0) > SILENT_MS;
      case 'ready': {
        const worktree =
          row.worktree && ['finished', 'idle', 'stopped'].includes(mood) ? this.store.worktreeOf(row) : undefined;
        return (
          !!worktree &&
          hasWork(worktree) &&
          !worktree.doing &&
          !(worktree.refusal && worktree.fixable) &&
          !worktree.standing!.conflicts.length &&
          (worktree.check?.passed !== false || worktree.check.outdated)
        );
      }
    }
  }

  briefOf(member: Member): Brief {
    const { row: sent, text: _, ...placed } = member;
    const row = this.store.current(sent);
    const { wait, preview, activity, turnStartedAt, updatedAt, model, plan, contextPercent, attemptOf } = row;
    const worktree = this.store.worktreeOf(row);
    const changes = worktree?.standing?.changes.files ? worktree.standing.changes : row.changes;
    const since =
      wait?.since ??
      (placed.mood === 'working' ? turnStartedAt : placed.mood === 'idle' ? activity.at : undefined) ??
      updatedAt;
    const doing =
      (placed.mood === 'unknown' && row.process.note) ||
      (wait?.text || preview)?.replaceAll(`${row.workdir}${path.sep}`, '');
    return {
      ...placed,
      word: this.is(member, 'silent', Date.now()) ? 'Silent' : placed.word,
      since,
      doing,
      model,
      plan,
      contextPercent,
      attemptOf,
      changes,
      check: checkOf(worktree),
      stale: Date.now() - row.observedAt > STALE_MS || undefined,
    };
  }

  private get all(): Map<string, Member> {
    this.read(Infinity);
    return this.members!;
  }

  private describe(member: Member): string {
    const { row, mood } = member;
    const above = this.namesakes[projectIdOf(member)];
    const more = [
      above && `${above}/${baseName(member.project)}`,
      row.model,
      this.store.agent(row.agent).label,
      mood === 'working' && 'running',
    ];
    return (member.text = `${searchTextOf(member)} ${folded(more.filter(Boolean).join(' '))}`);
  }

  private read(most: number): void {
    if (!this.members) [this.members, this.unread] = [new Map(), this.store.each()];
    for (let left = most; left && this.unread; left--) {
      const { done, value: row } = this.unread.next();
      if (done) this.unread = undefined;
      else this.take(row.key, row);
    }
  }

  private take(key: string, sent: SessionRow | undefined): void {
    const row = sent?.owner === 'other' ? this.store.current(sent) : sent;
    const [before, after] = [
      this.members!.get(key),
      row && isOnMap(row) ? memberOf(row, this.store.worktreeOf(row)) : undefined,
    ];
    this.scriptedKeys[row?.scripted && !row.parent && !after ? 'add' : 'delete'](key);
    // A session that streams changes its preview several times a second, and nothing else.
    const stays =
      before &&
      after &&
      before.word === after.word &&
      before.project === after.project &&
      before.unlanded === after.unlanded &&
      (before.mood === 'working' || before.updatedAt === after.updatedAt) &&
      searchTextOf(before) === searchTextOf(after) &&
      before.row.model === after.row.model &&
      before.row.attemptOf === after.row.attemptOf;
    if (stays) return void Object.assign(before, after);
    if (after && !this.projects.has(projectIdOf(after))) {
      this.projects.set(projectIdOf(after), { host: after.host, project: after.project });
      this.names = undefined;
    }
    if (after) this.members!.set(key, after);
    else this.members!.delete(key);
    if (before ?? after) this.version++;
  }
}
