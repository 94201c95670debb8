// Commands to propose for a repository. Its files only choose among these texts, and none of their words is proposed.
import fs from 'node:fs/promises';
import path from 'node:path';
import { obj, parseJson, str } from '../../../protocol/json.ts';
import type { CommandKind } from '../../../protocol/worktrees.ts';

/** For each language, the first file that is there decides. */
const INSTALLS: [file: string, command: string][][] = [
  [['.gitmodules', 'git submodule update --init --recursive']],
  [
    ['pnpm-lock.yaml', 'pnpm install --frozen-lockfile'],
    ['yarn.lock', 'yarn install'],
    ['bun.lock', 'bun install'],
    ['bun.lockb', 'bun install'],
    ['package-lock.json', 'npm ci'],
    ['package.json', 'npm install --no-package-lock'],
  ],
  [
    ['uv.lock', 'uv sync'],
    ['poetry.lock', 'poetry install'],
    ['Pipfile.lock', 'pipenv sync --dev'],
  ],
  [['Gemfile.lock', 'bundle install']],
  [['composer.lock', 'composer install']],
];
const CHECKS: [file: string, command: string][] = [
  ['Cargo.toml', 'cargo test'],
  ['go.mod', 'go test ./...'],
  ['uv.lock', 'uv run pytest'],
  ['poetry.lock', 'poetry run pytest'],
];

/** Empty if nothing suggests itself. */
export async function suggest(folder: string, kind: CommandKind): Promise<string> {
  const files = await fs.readdir(folder);
  const firstOf = (choices: typeof CHECKS): string | undefined => choices.find(([file]) => files.includes(file))?.[1];
  if (kind === 'setup') return INSTALLS.flatMap((choices) => firstOf(choices) ?? []).join(' && ');
  const read = async (name: string): Promise<string> =>
    new TextDecoder().decode(await fs.readFile(path.join(folder, name)).catch(() => undefined));
  const scripts = obj(obj(parseJson(await read('package.json'))).scripts);
  const script = ['check', 'test'].find((name) => str(scripts[name])?.includes('no test specified') === false);
  if (script) return `${firstOf(INSTALLS[1]!)!.split(' ')[0]} run ${script}`;
  const target = /^(check|test):/m.exec(await read('Makefile'))?.[1];
  return target ? `make ${target}` : (firstOf(CHECKS) ?? '');
}
