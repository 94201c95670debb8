// The values that snapshots are made of.
import type { Credit } from '../../../protocol/changes.ts';

/** A file or a symlink as it was on disk. */
export interface Version {
  /** The SHA-256 of its bytes. For a `large` one, only something that changes when it does. */
  blob: string;
  /** The type and permission bits. */
  mode: number;
  large?: boolean;
}

/** Null means that there was no such file. */
export type Side = Version | null;

export interface Difference {
  /** Relative to the checkout, with forward slashes. */
  path: string;
  /** Where `before` lay, if the file was renamed. */
  from?: string;
  before: Side;
  after: Side;
  movedIn?: boolean;
}

export interface Change extends Difference, Credit {
  added: number;
  removed: number;
  binary?: boolean;
  /** What the undo did, which a redo takes back in turn. A later undo has a higher `order`. */
  undone?: Difference & { order: number };
}

/** A file system's clock runs a tick behind. */
export const CLOCK_TICK_MS = 20;
export const LINK = 0o120000;

export const isLink = ({ mode }: Version): boolean => (mode & 0o170000) === LINK;

export const isSame = (a: Side, b: Side): boolean => a?.blob === b?.blob && a?.mode === b?.mode;

export const isLarge = ({ before, after }: Difference): boolean => !!(before?.large ?? after?.large);

export const pathsOf = ({ path, from }: Pick<Difference, 'path' | 'from'>): string[] => (from ? [from, path] : [path]);

/** Git's rule: a NUL byte near the start. */
export const isBinary = (bytes: Buffer): boolean => bytes.subarray(0, 8000).includes(0);
