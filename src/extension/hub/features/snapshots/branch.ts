import type { Repository } from './repository.ts';

const USUAL = ['origin/HEAD', 'main', 'master', 'develop', 'trunk', 'origin/main', 'origin/master', 'origin/develop'];

/** The commit at which this branch left its base, and the base's name. Without a base, that is the last commit. */
export async function forkPoint(repository: Repository): Promise<{ commit: string | null; base?: string }> {
  const ask = (...args: string[]): Promise<string> => repository.run(args, { upTo: 1 }).then((text) => text.trim());
  const head = await ask('rev-parse', '--verify', '--quiet', 'HEAD');
  if (!head) return { commit: null };
  const refs = USUAL.map((name) => `refs/${name.includes('/') ? 'remotes' : 'heads'}/${name}`);
  const format = '--format=%(HEAD)%(if)%(symref)%(then)%(symref:short)%(else)%(refname:short)%(end) %(objectname)';
  const others = (await repository.run(['for-each-ref', format, ...refs])).matchAll(/^ (\S+) (\w+)$/gm);
  let nearest = { commit: head, base: undefined as string | undefined, distance: Infinity };
  for (const [, base, tip] of others) {
    const commit = await ask('merge-base', head, tip!);
    const distance = commit ? Number(await ask('rev-list', '--count', `${commit}..${head}`)) : Infinity;
    if (distance < nearest.distance) nearest = { commit, base, distance };
  }
  return { commit: nearest.commit, base: nearest.base };
}
