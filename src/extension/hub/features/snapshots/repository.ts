// What Muster asks git about a checkout. Nothing here writes to the repository.
import fs from 'node:fs';
import path from 'node:path';
import { unfinishedIn } from '../../base/git/checkouts.ts';
import { gitBytes } from '../../base/git/run.ts';
import { type Committed, committed, parseStatus, STATUS, type Status } from '../../base/git/status.ts';

/** A file monitor is a hook or a daemon, and the filter of Git LFS stores what it is shown. */
const WITHOUT_TRACE = ['core.fsmonitor=false', 'filter.lfs.process=', 'filter.lfs.clean=', 'filter.lfs.required=false'];
const PRUNED = 'The repository no longer has the commit that the turn began on.';

export class Repository {
  env: Record<string, string> = {};
  private folders?: { index: string; common: string };

  constructor(readonly root: string) {}

  async run(args: string[], options?: Parameters<typeof gitBytes>[3]): Promise<string> {
    return String(await gitBytes(this.root, this.env, args, { ...options, config: WITHOUT_TRACE }));
  }

  /** The index file, and the folder that all worktrees share. */
  async paths(): Promise<{ index: string; common: string }> {
    if (this.folders) return this.folders;
    const [index = '', common = ''] = (await this.run(['rev-parse', '--git-path', 'index', '--git-common-dir']))
      .split('\n')
      .map((line) => path.resolve(this.root, line));
    return (this.folders = { index, common });
  }

  /** What git has begun and not ended. It keeps the commit that a merge takes in beside the index. */
  async underWay(): Promise<{ unfinished?: true; merging?: string }> {
    const what = await unfinishedIn(this.root);
    if (what !== 'a merge') return what ? { unfinished: true } : {};
    const file = path.join((await this.paths()).index, '../MERGE_HEAD');
    return {
      unfinished: true,
      merging: (await fs.promises.readFile(file, 'utf8').catch(() => '')).split('\n')[0] || undefined,
    };
  }

  /** The commits of the stash. Reading its log saves a run of git in every snapshot. */
  async stashes(): Promise<string[]> {
    const log = await fs.promises
      .readFile(path.join((await this.paths()).common, 'logs/refs/stash'), 'utf8')
      .catch(() => '');
    return log.match(/(?<=^\w+ )\w+/gm) ?? [];
  }

  async status(): Promise<Status> {
    return parseStatus(await this.run([...STATUS, '--ignore-submodules=all']));
  }

  /** The files in which two commits differ, each with what the first has. */
  async between(from: string | null, to: string | null): Promise<Map<string, Committed | null>> {
    if (from === to) return new Map();
    const nothing = from && to ? '' : (await this.run(['hash-object', '-t', 'tree', '--stdin'])).trim();
    const text = await this.run(['diff-tree', '-r', '-z', '--no-renames', from ?? nothing, to ?? nothing]).catch(
      (error: unknown) => {
        throw /bad object/.test(String(error)) ? new Error(PRUNED) : error;
      },
    );
    const entries = text.matchAll(/:(\d+) \d+ (\w+) \w+ \w\0([^\0]*)\0/g);
    return new Map(entries.map(([, mode, oid, name]) => [name!, committed(mode!, oid!)]));
  }

  /** The size of each object, or NaN for one that the repository lacks. */
  async sizes(oids: string[]): Promise<number[]> {
    if (!oids.length) return [];
    const args = ['cat-file', '--buffer', '--batch-check=%(objectsize)'];
    return (await this.run(args, { input: `${oids.join('\n')}\n` })).split('\n', oids.length).map(Number);
  }

  async contents(oids: string[]): Promise<Buffer[]> {
    if (!oids.length) return [];
    const args = ['cat-file', '--buffer', '--batch=%(objectsize)'];
    const all = await gitBytes(this.root, this.env, args, { input: `${oids.join('\n')}\n` });
    let at = 0;
    return oids.map(() => {
      const start = all.indexOf(10, at) + 1;
      const size = Number(all.toString('latin1', at, start));
      if (Number.isNaN(size)) throw new Error(PRUNED);
      at = start + size + 1;
      return all.subarray(start, start + size);
    });
  }

  /** The filter that each of these files has, for those that have one. */
  async filters(names: string[]): Promise<Map<string, string>> {
    if (!names.length) return new Map();
    const text = await this.run(['check-attr', '--stdin', '-z', 'filter'], { input: `${names.join('\0')}\0` });
    const entries = text.matchAll(/([^\0]*)\0filter\0([^\0]*)\0/g);
    return new Map(entries.filter(([, , value]) => !/^un(specified|set)$/.test(value!)).map(([, a, b]) => [a!, b!]));
  }
}
