import type { Git } from './run.ts';

export const USUAL_BRANCHES = ['main', 'master', 'develop', 'trunk'].map((name) => `refs/heads/${name}`);
const USUAL_BASES = [
  ...USUAL_BRANCHES,
  ...['HEAD', 'main', 'master', 'develop'].map((name) => `refs/remotes/origin/${name}`),
];

/**
 * The nearest of `refs` other than the branch itself, and the commit at which the branch left it. Of equally near ones,
 * the first counts. Without a base, the commit is the last one.
 */
export async function forkPoint(git: Git, refs = USUAL_BASES): Promise<{ commit: string | null; base?: string }> {
  const head = await git.commitOf('HEAD');
  if (!head) return { commit: null };
  const format = '--format=%(HEAD)%(refname) %(if)%(symref)%(then)%(symref)%(else)%(refname)%(end) %(objectname)';
  const others = [...(await git.run(['for-each-ref', format, ...refs])).matchAll(/^ (\S+) refs\/\w+\/(\S+) (\w+)$/gm)];
  let nearest = { commit: head, base: undefined as string | undefined, distance: Infinity };
  for (const [, , base, tip] of refs.flatMap((ref) => others.filter(([, name]) => name === ref))) {
    const commit = await git.ask('merge-base', head, tip!);
    const distance = commit ? Number(await git.line('rev-list', '--count', `${commit}..${head}`)) : Infinity;
    if (distance < nearest.distance) nearest = { commit: commit!, base, distance };
  }
  return { commit: nearest.commit, base: nearest.base };
}
