export interface FileInfo {
  path: string;
  size: number;
  mtime: number;
  inode: number;
}

export interface ByteRange {
  path: string;
  start: number;
  length: number;
}

/** A folder to look in, and how many levels of folders below it. */
export interface Root {
  path: string;
  depth: number;
  /** Only the files with this ending matter, and each is one short line. A source that polls can then do so often. */
  records?: string;
}

export interface Listing {
  files: FileInfo[];
  /** Folders that could not be read. A folder that does not exist is simply empty. */
  problems: string[];
}

/** Read-only access to one machine's files. Every call is a batch, since it may cross a network. */
export interface ByteSource {
  list(root: Root): Promise<Listing>;
  stat(paths: string[]): Promise<(FileInfo | undefined)[]>;
  /** Each buffer is short where the file ends, and empty where it does not exist. */
  read(ranges: ByteRange[]): Promise<Buffer[]>;
  /** Reports paths that may have changed. A call without a path means that anything may have. */
  watch(root: Root, changed: (path?: string) => void): Watch;
  /** For a machine whose files are not indexed: the lines that have, for each of `needles`, one of its spellings. */
  grep?(paths: string[], needles: string[][]): Promise<Grepped>;
}

export interface Grepped {
  lines: { path: string; line: Buffer }[];
  /** There were more than could be fetched. */
  cut: boolean;
}

export interface Watch {
  stop(): void;
  /** Looks cheaply for changes that the system did not report, and reports them. */
  verify?(): void;
  /** Sets the watch up again if it has failed, or if its folder was replaced. */
  renew?(): void;
  /** Why the system reports no changes, if it is known not to. */
  failure?(): string | undefined;
}

export async function readRange(source: ByteSource, path: string, start: number, length: number): Promise<Buffer> {
  const [bytes] = await source.read([{ path, start, length }]);
  return bytes ?? Buffer.alloc(0);
}
