// Tells files that were only appended to from files that were replaced.
import { hash } from 'node:crypto';
import { baseName } from '../../../protocol/text.ts';
import type { Segment } from './format.ts';
import { type ByteSource, readRange } from '../../base/source.ts';

const PROOF_BYTES = 256;

/** How far into one segment a reader has got, with a digest of the bytes just before that point. */
export interface Progress {
  name: string;
  offset: number;
  proof: string;
  /** The file as it was then. */
  file?: Segment['file'];
}

/** Compressing or archiving a file changes its path, and none of its offsets. */
export const nameOf = ({ path }: Segment): string => baseName(path).replace(/\.zst$/, '');

export async function progressAt(source: ByteSource, segment: Segment, offset: number): Promise<Progress> {
  const start = Math.max(0, offset - PROOF_BYTES);
  const proof = hash('sha1', await readRange(source, segment.path, start, offset - start), 'base64url');
  return { name: nameOf(segment), offset, proof, file: segment.file };
}

/** Whether `segments` are what `progress` was made from, with at most more at the end. */
export async function continues(source: ByteSource, progress: Progress[], segments: Segment[]): Promise<boolean> {
  const same = progress.map(async ({ name, offset, proof, file }, index) => {
    const segment = segments[index];
    if (!segment || nameOf(segment) !== name || segment.end < offset) return false;
    // A file that was written to and did not grow has been rewritten.
    if (file && file.size === segment.file?.size && file.mtime !== segment.file.mtime) return false;
    return (await progressAt(source, segment, offset)).proof === proof;
  });
  return !(await Promise.all(same)).includes(false);
}
