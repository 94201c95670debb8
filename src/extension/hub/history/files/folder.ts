import { oneLine } from '../../../protocol/text.ts';
import type { ByteSource, FileInfo, Watch } from '../../base/source.ts';
import type { HistoryStore, Listed } from '../store.ts';
import { TITLE_LENGTH } from '../summary.ts';
import type { TranscriptFormat } from './format.ts';
import { parseRecord, readFirstRecord, readLines } from './lines.ts';

/** Which files in an agent's folder belong to which conversation, and which of those have changed. */
export class Folder {
  /** The names that the agent keeps for conversations in a file of their own. */
  readonly names = new Map<string, string>();
  private files = new Map<string, FileInfo[]>();
  private readonly idsByPath = new Map<string, string | undefined>();
  private namesRead?: { offset: number; inode: number };
  private namesDirty = false;
  private readonly dirtyPaths = new Set<string>();
  private readonly changedIds = new Set<string>();

  /** `content` is `source` with compressed files expanded. */
  constructor(
    private readonly source: ByteSource,
    private readonly content: ByteSource,
    private readonly format: TranscriptFormat,
    private readonly home: string,
  ) {}

  /** With the files that only hold its usage. */
  readonly allOf = (id: string): FileInfo[] => this.files.get(id) ?? [];
  readonly filesOf = (id: string): FileInfo[] => this.allOf(id).filter(({ path }) => !this.format.asideOf?.(path));

  async list(): ReturnType<HistoryStore['list']> {
    const listings = await Promise.all(this.format.roots(this.home).map((root) => this.source.list(root)));
    const [files, problems] = [listings.flatMap((each) => each.files), listings.flatMap((each) => each.problems)];
    await this.learnIds(files);
    await this.readNames();
    // What a partial listing did not see is not thereby gone.
    if (!problems.length) this.files = new Map();
    for (const file of files) this.note(file.path, file);
    this.changedIds.clear();
    return {
      conversations: new Map(
        [...this.files.keys()].flatMap((id) => [this.listed(id) ?? []].flat().map((listed) => [id, listed] as const)),
      ),
      problems,
    };
  }

  async changes(ids: string[]): ReturnType<HistoryStore['changes']> {
    const paths = [...new Set([...this.dirtyPaths, ...ids.flatMap(this.allOf).map(({ path }) => path)])];
    this.dirtyPaths.clear();
    const files = paths.length ? await this.source.stat(paths) : [];
    await this.learnIds(files);
    paths.forEach((path, index) => this.note(path, files[index]));
    if (this.namesDirty) await this.readNames();
    const changed = new Map([...this.changedIds].map((id) => [id, this.listed(id)]));
    this.changedIds.clear();
    return changed;
  }

  watch(changed: () => void, missed: () => void): Watch {
    const onPath = (path?: string): void => {
      if (!path) return missed();
      if (!this.format.identify(path) && !this.format.asideOf?.(path)) return;
      this.dirtyPaths.add(path);
      changed();
    };
    const watches = this.format.roots(this.home).map((root) => this.source.watch(root, onPath));
    const names = this.format.names?.path(this.home);
    const onHomePath = (path = names): void => {
      if (path !== names) return;
      this.namesDirty = true;
      changed();
    };
    if (names) watches.push(this.source.watch({ path: this.home, depth: 0 }, onHomePath));
    return {
      stop: () => watches.forEach((watch) => watch.stop()),
      verify: () => watches.forEach((watch) => watch.verify?.()),
      renew: () => watches.forEach((watch) => watch.renew?.()),
      failure: () => watches.map((watch) => watch.failure?.()).find(Boolean),
    };
  }

  private listed(id: string): Listed | undefined {
    const files = this.filesOf(id);
    if (!files.length) return undefined;
    return {
      stamp: [
        ...this.allOf(id)
          .map(({ size, mtime }) => `${size}@${mtime}`)
          .toSorted(),
        this.names.get(id) ?? '',
      ].join(' '),
      modifiedAt: Math.max(...files.map(({ mtime }) => mtime)),
      size: files.reduce((sum, { size }) => sum + size, 0),
    };
  }

  private async learnIds(files: (FileInfo | undefined)[]): Promise<void> {
    const { format, idsByPath } = this;
    for (const file of format.idIn ? files : []) {
      if (file && !idsByPath.get(file.path) && format.identify(file.path))
        idsByPath.set(file.path, format.idIn?.((await readFirstRecord(this.content, file.path)) ?? {}));
    }
  }

  private note(path: string, file: FileInfo | undefined): void {
    const id =
      this.format.asideOf?.(path) ?? (this.format.idIn ? this.idsByPath.get(path) : this.format.identify(path));
    if (!id) return;
    const before = this.allOf(id);
    const at = before.findIndex((each) => each.path === path);
    if (file?.size === before[at]?.size && file?.mtime === before[at]?.mtime) return;
    const files = before.toSpliced(at < 0 ? before.length : at, 1, ...(file ? [file] : []));
    if (files.length) this.files.set(id, files);
    else this.files.delete(id);
    this.changedIds.add(id);
  }

  private async readNames(): Promise<void> {
    const { names } = this.format;
    this.namesDirty = false;
    const [file] = names ? await this.source.stat([names.path(this.home)]) : [];
    if (!names || !file) return;
    const { offset = 0, inode } = this.namesRead ?? {};
    const start = file.inode === inode && offset <= file.size ? offset : 0;
    const end = await readLines(this.source, { path: file.path, start, end: file.size }, (line) => {
      const [id, name] = names.decode(parseRecord(line) ?? {}) ?? [];
      if (!id || !name) return;
      this.names.set(id, oneLine(name, TITLE_LENGTH));
      if (this.files.has(id)) this.changedIds.add(id);
    });
    this.namesRead = { offset: end, inode: file.inode };
  }
}
