// Runs one layer's suites, and writes its counts to a file.
import fs from 'node:fs';
import { Mocha } from 'mocha';
import { runHostSuite } from './hostSuite.ts';

const [layer = '', tallyFile = '', lane = 0, lanes = 1] = process.argv.slice(2);

async function runMocha() {
  const mocha = new Mocha({
    timeout: layer === 'unit' ? 30_000 : 120_000,
    slow: 4000,
    forbidOnly: true,
    forbidPending: true,
    bail: !!process.env.MUSTER_TEST_BAIL,
    grep: process.env.MUSTER_TEST_GREP,
  });
  mocha.addFile('test/support/seed.ts');
  for (const [index, file] of fs.globSync(`test/${layer}/*.test.ts`).toSorted().entries())
    if (index % Number(lanes) === Number(lane)) mocha.addFile(file);
  await mocha.loadFilesAsync();
  return new Promise((resolve) => {
    const runner = mocha.run((failed) => resolve({ passed: runner.stats!.passes, failed }));
  });
}

fs.writeFileSync(tallyFile, JSON.stringify(await (layer === 'host' ? runHostSuite() : runMocha())));
process.exit(0);
