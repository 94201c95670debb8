import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import * as esbuild from 'esbuild';

const SUITE = '.cache/windows-suite.cjs';

/** Runs the tests of the hub with Windows's Node: under Wine, unless this is Windows. Returns their counts. */
export async function runWindowsSuite(): Promise<{ passed: number; failed: number }> {
  await esbuild.build({
    entryPoints: ['test/windows/hub.test.ts'],
    outfile: SUITE,
    bundle: true,
    platform: 'node',
    logLevel: 'error',
  });
  const { MUSTER_TEST_WINDOWS_NODE: node, MUSTER_TEST_GREP: grep } = process.env;
  const home = fs.mkdtempSync(path.join(os.tmpdir(), 'windows-'));
  const env = {
    ...process.env,
    HOME: home,
    TEMP: home,
    WINEPREFIX: path.resolve('.cache/wine'),
    WINEDEBUG: '-all',
    WINEDLLOVERRIDES: 'mscoree,mshtml=',
  };
  // Under Wine, Node can write only to a file.
  const log = path.join(home, 'log');
  const run = async (program: string, ...args: string[]): Promise<unknown> =>
    (
      await once(spawn(program, args, { env, stdio: ['ignore', fs.openSync(log, 'a'), fs.openSync(log, 'a')] }), 'exit')
    )[0];
  const mocha = [
    '--no-warnings',
    'node_modules/mocha/bin/mocha.js',
    SUITE,
    '--timeout=120000',
    '--slow=8000',
    '--exit',
    '--no-color',
    ...(grep ? ['--grep', grep] : []),
  ];
  if (node) await run('wine', 'winecfg', '-v', 'win10');
  const code = await (node ? run('wine', node, ...mocha) : run(process.execPath, ...mocha));
  if (node) await run('wineserver', '-k');
  const output = fs.readFileSync(log, 'utf8');
  for (const folder of [home, ...fs.globSync('.cache/wine/drive_c/users/*/Temp/muster*')])
    fs.rmSync(folder, { recursive: true, maxRetries: 10 });
  console.log(output);
  const countOf = (what: string): number => Number(new RegExp(`(\\d+) ${what}`).exec(output)?.[1] ?? 0);
  return { passed: countOf('passing'), failed: countOf('failing') || Number(code !== 0) };
}
