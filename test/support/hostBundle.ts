import path from 'node:path';
import * as esbuild from 'esbuild';
import { Sandbox } from './sandbox.ts';

/** Bundles the extension-host suite, and makes the home and the conversations that it expects. */
export async function prepareHostSuite(): Promise<{ sandbox: Sandbox; testsPath: string; tallyFile: string }> {
  const testsPath = path.resolve('.cache/host-suite.cjs');
  await esbuild.build({
    entryPoints: ['test/host/index.ts'],
    outfile: testsPath,
    bundle: true,
    platform: 'node',
    external: ['vscode', 'mocha'],
    logLevel: 'error',
  });
  const sandbox = await Sandbox.create();
  const existing = await Promise.all([
    sandbox.scripted('claude', 'An earlier Claude conversation'),
    sandbox.scripted('codex', 'An earlier Codex conversation'),
  ]);
  const tallyFile = path.join(sandbox.root, 'tally.json');
  sandbox.env.MUSTER_HOST_SUITE = JSON.stringify({ existing, tallyFile, grep: process.env.MUSTER_TEST_GREP });
  return { sandbox, testsPath, tallyFile };
}
