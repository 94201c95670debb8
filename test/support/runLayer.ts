// Runs one layer's suites, and writes its counts to a file.
import fs from 'node:fs';
import { Mocha } from 'mocha';
import { runHostSuite } from './hostSuite.ts';
import { runWindowsSuite } from './windowsSuite.ts';

const [layer = '', tallyFile = '', lane = 0, lanes = 1] = process.argv.slice(2);

async function runMocha(pattern = '*'): Promise<{ passed: number; failed: number; causes: string[] }> {
  const mocha = new Mocha({
    timeout: layer === 'unit' ? 30_000 : 120_000,
    slow: 4000,
    forbidOnly: true,
    forbidPending: true,
    bail: !!process.env.MUSTER_TEST_BAIL,
    grep: process.env.MUSTER_TEST_GREP,
  });
  mocha.addFile('test/support/seed.ts');
  for (const [index, file] of fs.globSync(`test/${layer}/${pattern}.test.ts`).toSorted().entries())
    if (index % Number(lanes) === Number(lane)) mocha.addFile(file);
  await mocha.loadFilesAsync();
  return new Promise((resolve) => {
    const causes: string[] = [];
    const runner = mocha.run((failed) => resolve({ passed: runner.stats!.passes, failed, causes }));
    runner.on('fail', (test, error) => causes.push(`${test.fullTitle()}\n${String(error.stack).slice(0, 1500)}`));
  });
}

async function runWindows() {
  const [scripts, hub] = [await runMocha('powershell'), await runWindowsSuite()];
  return { passed: scripts.passed + hub.passed, failed: scripts.failed + hub.failed };
}

const run = { host: runHostSuite, windows: runWindows }[layer] ?? runMocha;
fs.writeFileSync(tallyFile, JSON.stringify(await run()));
process.exit(0);
