import path from 'node:path';
import { build } from '../../esbuild.mjs';
import { run } from './programs.ts';

export const VSIX = path.resolve('muster.vsix');

/** Makes muster.vsix of the built extension in `folder`. */
export function pack(folder: string): void {
  const flags = [
    '--no-dependencies',
    '--allow-missing-repository',
    '--no-rewrite-relative-links',
    '--out',
    'muster.vsix',
  ];
  run(process.execPath, [path.resolve('node_modules/@vscode/vsce/vsce'), 'package', ...flags], {
    quiet: true,
    cwd: folder,
  });
}

export async function packageExtension(): Promise<string> {
  await build();
  pack('.');
  return VSIX;
}
