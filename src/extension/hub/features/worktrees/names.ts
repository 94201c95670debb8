import path from 'node:path';
import { folded } from '../../../protocol/text.ts';
import { exists } from '../../base/git/checkouts.ts';
import { BRANCH_PREFIX, homeOfWorktrees } from './records.ts';

const FILLER = /^(an?|the|please|can|could|you|to|of|in|on|for|and|that|this|it|is|with|so|when|but|we|i|my|our)$/;
const LONGEST = 40;

/** A few words of a prompt, in any script. */
function nameFrom(prompt: string): string {
  const words = folded(prompt.slice(0, 500)).match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]{0,19}/gu) ?? [];
  const telling = words.filter((word) => !FILLER.test(word)).slice(0, 4);
  while (telling.join('-').length > LONGEST) telling.pop();
  return telling.join('-') || 'work';
}

/** A typed name, without whatever git or a disk would refuse. */
function branchFrom(typed: string): string {
  const parts = typed
    .normalize()
    .split(/[\\/]/)
    .map((part) => part.replace(/[^\p{L}\p{M}\p{N}_.-]+|\.{2,}/gu, '-').replace(/^[.-]+|([.-]|\.lock)+$/g, ''));
  return [...parts.filter(Boolean).join('/')]
    .slice(0, 2 * LONGEST)
    .join('')
    .replace(/[./-]+$|^HEAD$/, '');
}

/** The first of "name", "name-2" and so on that no branch has. Git keeps branches as files, perhaps ignoring case. */
export function* freeBranches(wanted: string, branches: string[]): Generator<string, never> {
  const taken = branches.map((name) => name.toLowerCase());
  const isFolder = taken.some((name) => wanted.toLowerCase().startsWith(`${name}/`));
  const stem = isFolder ? wanted.replaceAll('/', '-') : wanted;
  for (let number = 1; ; number++) {
    const branch = number > 1 ? `${stem}-${number}` : stem;
    if (!taken.some((name) => `${name}/`.startsWith(`${branch.toLowerCase()}/`))) yield branch;
  }
}

/** A branch and a folder that are both free. */
export async function freeName(
  project: string,
  { typed = '', prompt, number }: { typed?: string; prompt: string; number?: number },
  branches: string[],
  isKnown: (folder: string) => boolean,
): Promise<{ branch: string; path: string }> {
  const stem = branchFrom(typed) || BRANCH_PREFIX + nameFrom(prompt);
  const candidates = freeBranches(number ? `${stem}-${number}` : stem, branches);
  for (;;) {
    const branch = candidates.next().value;
    const name = branch.replace(new RegExp(`^${BRANCH_PREFIX}`), '').replaceAll('/', '-');
    const folder = path.join(homeOfWorktrees(project), name);
    if (!isKnown(folder) && !(await exists(folder))) return { branch, path: folder };
  }
}
