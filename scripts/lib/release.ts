// The last release, built from this repository's history, for the tests of an upgrade.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { run } from './programs.ts';
import { pack } from './vsix.ts';

const COMMIT = 'b2c2213';
export const RELEASE = path.resolve('.cache/release-0.1.0');

/** A shallow clone or an unpacked archive lacks it. */
export const hasRelease = (): boolean => spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`]).status === 0;

export function packageRelease(): void {
  if (fs.existsSync(path.join(RELEASE, 'muster.vsix'))) return;
  fs.rmSync(RELEASE, { recursive: true, force: true });
  fs.mkdirSync(RELEASE, { recursive: true });
  run('git', ['archive', '--output', `${RELEASE}.tar`, COMMIT], { quiet: true });
  run('tar', ['-xf', `${RELEASE}.tar`, '-C', RELEASE], { quiet: true });
  // The release is built with its own packages, since today's may lack one that it used.
  run('npm', ['ci', '--ignore-scripts', '--include=dev', '--no-audit', '--no-fund'], { quiet: true, cwd: RELEASE });
  run(process.execPath, ['-e', "import('./esbuild.mjs').then(({ build }) => build())"], { quiet: true, cwd: RELEASE });
  pack(RELEASE);
  fs.rmSync(path.join(RELEASE, 'node_modules'), { recursive: true });
}
