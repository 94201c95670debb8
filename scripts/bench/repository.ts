// Generated repositories, and a real one.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sandbox } from '../../test/support/sandbox.ts';

export const nameOf = (index: number): string =>
  `package${Math.floor(index / 1000)}/part${Math.floor(index / 20) % 50}/file${index}.ts`;

const textOf = (index: number): string =>
  Array.from(
    { length: 20 + (index % 60) },
    (_, line) => `export const value${line} = ${(index * 7919 + line) % 100_003};\n`,
  ).join('');

export async function repositoryOf(sandbox: Sandbox, files: number): Promise<string> {
  const root = sandbox.repository(`files-${files}`, {});
  const entries = Array.from(
    { length: files },
    (_, index) => `M 644 inline ${nameOf(index)}\ndata <<END\n${textOf(index)}END\n`,
  );
  const commit =
    'commit refs/heads/main\ncommitter Muster <muster@example.invalid> 0 +0000\ndata 0\nfrom refs/heads/main^0\n';
  execFileSync('git', ['fast-import', '--quiet'], { cwd: root, env: sandbox.env, input: commit + entries.join('') });
  sandbox.git(root, 'reset', '-q', '--hard');
  return aged(sandbox, root);
}

export function ownRepository(sandbox: Sandbox): Promise<string> {
  sandbox.git(sandbox.home, 'clone', '-q', '--no-local', process.cwd(), 'muster');
  return aged(sandbox, path.join(sandbox.home, 'muster'));
}

export const namesIn = ({ env }: Sandbox, cwd: string): string[] =>
  execFileSync('git', ['ls-files', '*.ts'], { cwd, env, encoding: 'utf8', maxBuffer: Infinity }).split('\n');

/** Git reads again every file that is as young as the index, so the index is refreshed once they have aged. */
async function aged(sandbox: Sandbox, root: string): Promise<string> {
  await sleep(1100);
  sandbox.git(root, 'status');
  return root;
}
