// npm test [layer…] [--grep text] [--bail] [--workbench version]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { cleanEnvironment, isolated } from './lib/isolate.ts';
import { findBrowser, findCodeServer, findPowerShell, findWindowsNode, systemProgram } from './lib/programs.ts';
import { hasRelease, packageRelease } from './lib/release.ts';
import { packageExtension } from './lib/vsix.ts';

interface Tally {
  passed: number;
  failed: number;
  /** Each failed test with its error, to repeat at the end of a long run. */
  causes?: string[];
}

const CHECKS: Record<string, string[][]> = {
  lint: [
    ['node_modules/oxlint/bin/oxlint', '--deny-warnings'],
    ['node_modules/oxfmt/bin/oxfmt', '--check'],
  ],
  types: [
    ['node_modules/typescript/bin/tsc', '-p', '.'],
    ['node_modules/typescript/bin/tsc', '-p', 'src/webview'],
  ],
};
/** Lanes that take about as long as each other. A layer that is in several has its files dealt out among them. */
const LANES = [
  ['workbench'],
  ['lint', 'types', 'unit', 'contract', 'upgrade', 'faults', 'host', 'windows'],
  ['contract'],
];
const LAYERS = [...new Set(LANES.flat())];
const NEED_RELEASE = ['upgrade', 'windows'];
const IN_WORKBENCH = ['host', 'workbench', 'faults', 'upgrade'];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { grep: { type: 'string' }, bail: { type: 'boolean' }, workbench: { type: 'string' } },
});
const layers = positionals.length
  ? positionals
  : LAYERS.filter((layer) => !NEED_RELEASE.includes(layer) || hasRelease());
if (!hasRelease())
  console.log(
    'The upgrade and windows layers cannot run, because this checkout lacks the history that has the last release.',
  );
const unknown = layers.find((layer) => !LAYERS.includes(layer));
if (unknown) throw new Error(`There is no layer "${unknown}". The layers are ${LAYERS.join(', ')}.`);
const needs = (...names: string[]): boolean => names.some((name) => layers.includes(name));
const lanes = LANES.map((lane) => lane.filter((layer) => layers.includes(layer))).filter((lane) => lane.length);

const server =
  needs(...IN_WORKBENCH) || (needs('unit', 'contract', 'windows') && Number.parseInt(process.versions.node, 10) < 22)
    ? findCodeServer(values.workbench)
    : undefined;
const node = server?.node ?? process.execPath;
const browser = needs(...IN_WORKBENCH) ? findBrowser() : undefined;
if (needs('contract', ...IN_WORKBENCH)) {
  systemProgram('git', 'git');
  systemProgram('gh', 'gh');
  systemProgram('tmux', 'tmux');
  systemProgram('openssh-server', 'sshd', '/usr/sbin/sshd');
  if (process.platform === 'linux' && process.getuid?.() === 0) systemProgram('iproute2', 'ip', '/usr/sbin/ip');
}
if (needs('contract', 'windows', ...IN_WORKBENCH)) await packageExtension();
if (needs(...NEED_RELEASE)) packageRelease();
const env = cleanEnvironment(node, {
  MUSTER_CORPUS: process.env.MUSTER_CORPUS,
  MUSTER_FAULT_ROUNDS: process.env.MUSTER_FAULT_ROUNDS,
  MUSTER_FAULT_SEED: process.env.MUSTER_FAULT_SEED,
  MUSTER_TEST_COMPILED: path.resolve('.cache/compiled'),
  MUSTER_TEST_GREP: values.grep,
  MUSTER_TEST_BAIL: values.bail ? '1' : undefined,
  MUSTER_TEST_BROWSER: browser,
  ...(needs('windows') && { MUSTER_TEST_WINDOWS_NODE: findWindowsNode(), MUSTER_TEST_POWERSHELL: findPowerShell() }),
  MUSTER_TEST_WORKBENCH: server?.entry,
});

/** With several lanes, a layer's output is held until it ends, so that they do not interleave. */
async function execute([program = '', ...args]: string[]): Promise<boolean> {
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const held: Buffer[] = [];
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk: Buffer) => (lanes.length > 1 ? held.push(chunk) : process.stdout.write(chunk)));
  const [code] = await once(child, 'close');
  process.stdout.write(Buffer.concat(held));
  return code === 0;
}

/** `share` is which of how many lanes this is. */
async function runLayer(layer: string, share: number[]): Promise<Tally> {
  const tally = { passed: 0, failed: 0 };
  for (const check of CHECKS[layer] ?? []) tally[(await execute([node, ...check])) ? 'passed' : 'failed']++;
  if (CHECKS[layer]) return tally;
  const file = `.cache/tally-${layer}-${share[0]}.json`;
  fs.mkdirSync('.cache', { recursive: true });
  fs.rmSync(file, { force: true });
  const ok = await execute(
    isolated([
      node,
      '--disable-warning=ExperimentalWarning',
      '--import',
      'tsx',
      'test/support/runLayer.ts',
      layer,
      file,
      ...share.map(String),
    ]),
  );
  const counted = fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, 'utf8')) as Tally) : tally;
  return { ...counted, failed: counted.failed || (ok && (counted.passed || values.grep) ? 0 : 1) };
}

const total = { passed: 0, failed: 0 };
const failures: string[] = [];
await Promise.all(
  lanes.map(async (lane) => {
    for (const layer of lane) {
      const [began, sharing] = [Date.now(), lanes.filter((each) => each.includes(layer))];
      const { passed, failed, causes = [] } = await runLayer(layer, [sharing.indexOf(lane), sharing.length]);
      console.log(`[${layer}] ${failed ? 'FAILED' : 'ok'} after ${Math.round((Date.now() - began) / 1000)} s`);
      total.passed += passed;
      total.failed += failed;
      if (failed) failures.push(`Failed in ${layer}:`, ...causes);
    }
  }),
);
console.log([...failures, `${total.passed} passed, ${total.failed} failed`].join('\n'));
process.exitCode = total.failed || !total.passed ? 1 : 0;
