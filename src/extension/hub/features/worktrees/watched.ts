// One worktree that is kept up to date.
import path from 'node:path';
import { messageOf } from '../../../protocol/text.ts';
import type { ListedCheckout } from '../../base/git/checkouts.ts';
import type { Git } from '../../base/git/run.ts';
import { ownFolder } from '../../base/projects.ts';
import { type Look, lookAt } from './standing.ts';
import { WATCHES_RECURSIVELY, Watches } from './watches.ts';

export class Watched {
  base?: string;
  look?: Look;
  problem?: string;
  /** Its files may have changed since the last look. */
  stale = true;
  lookedAt = 0;
  private foldersStale = true;
  private readonly files: Watches;
  private readonly gitFiles: Watches;

  /** `onChange` is told whether its head may have moved. */
  constructor(
    public listed: ListedCheckout,
    onChange: (head: boolean) => void,
  ) {
    this.files = new Watches((file, moved) => {
      if (this.isIgnored(file)) return;
      this.stale = true;
      this.foldersStale ||= moved;
      onChange(path.basename(file) === '.git');
    }, WATCHES_RECURSIVELY);
    this.gitFiles = new Watches((file) => {
      if (!['HEAD', 'index', 'locked'].includes(path.basename(file))) return;
      this.stale = true;
      onChange(path.basename(file) !== 'index');
    });
  }

  /** Every change to its files is reported. */
  get isWatched(): boolean {
    return this.files.complete;
  }

  /** `git` runs in this worktree, and writes its objects outside the repository. */
  async lookAgain(git: Git, baseTip: string | undefined): Promise<void> {
    const stale = this.stale || !this.isWatched;
    this.stale = false;
    if (stale) this.lookedAt = performance.now();
    try {
      [this.look, this.problem] = [
        this.listed.missing ? undefined : await lookAt(git, baseTip, this.look, stale),
        undefined,
      ];
    } catch (error) {
      [this.look, this.problem] = [undefined, messageOf(error)];
    }
  }

  /** Watches the folders that hold files which git does not ignore. Whatever came before its watch needs another look. */
  async watch(git: Git): Promise<void> {
    if (!this.foldersStale || this.listed.missing) return;
    this.foldersStale = false;
    const names =
      WATCHES_RECURSIVELY || !this.look
        ? []
        : await Promise.all([
            git.names('ls-tree', '-r', '-d', '-z', '--name-only', this.look.tree),
            git
              .names('ls-files', '-z', '--others', '--exclude-standard', '--directory')
              .then((all) => all.filter((name) => name.endsWith('/'))),
          ]).catch(() => []);
    const folders = ['.', ...names.flat()].map((name) => path.resolve(git.folder, name));
    await this.gitFiles.set([await ownFolder(git.folder)]);
    if (await this.files.set(folders)) this.stale = this.foldersStale = true;
  }

  close(): void {
    this.files.close();
    this.gitFiles.close();
  }

  private isIgnored(file: string): boolean {
    const parts = path.relative(this.listed.path, file).split(path.sep);
    return parts.some((_, depth) => {
      const name = parts.slice(0, depth + 1).join('/');
      return this.look?.ignored.has(name) || this.look?.ignored.has(`${name}/`);
    });
  }
}
