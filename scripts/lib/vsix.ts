import path from 'node:path';
import { build } from '../../esbuild.mjs';
import { run } from './programs.ts';

export const VSIX = path.resolve('muster.vsix');

export async function packageExtension(): Promise<string> {
  await build();
  const flags = ['--no-dependencies', '--allow-missing-repository', '--no-rewrite-relative-links', '--out', VSIX];
  run(process.execPath, ['node_modules/@vscode/vsce/vsce', 'package', ...flags], { quiet: true });
  return VSIX;
}
