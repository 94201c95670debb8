import fs from 'node:fs';
import path from 'node:path';
import { build } from '../../esbuild.mjs';
import { run } from './programs.ts';

export const VSIX = path.resolve('muster.vsix');

/** Makes muster.vsix of the built extension in `folder`. */
export function pack(folder: string, ...more: string[]): void {
  const flags = [
    '--no-dependencies',
    '--allow-missing-repository',
    '--no-rewrite-relative-links',
    '--out',
    'muster.vsix',
  ];
  run(process.execPath, [path.resolve('node_modules/@vscode/vsce/vsce'), 'package', ...flags, ...more], {
    quiet: true,
    cwd: folder,
  });
}

/** Makes a small extension of one script, which runs once the editor has started. Returns its package. */
export function packageScript(folder: string, script: string): string {
  const manifest = {
    name: path.basename(folder),
    publisher: 'muster',
    version: '1.0.0',
    engines: { vscode: '^1.109.0' },
    main: 'main.js',
    activationEvents: ['onStartupFinished'],
  };
  fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify(manifest));
  fs.writeFileSync(path.join(folder, 'main.js'), script);
  pack(folder, '--skip-license');
  return path.join(folder, 'muster.vsix');
}

export async function packageExtension(): Promise<string> {
  await build();
  pack('.');
  return VSIX;
}
