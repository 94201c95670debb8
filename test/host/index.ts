// The entry that @vscode/test-electron runs inside the extension host. code-server runs it unchanged.
import fs from 'node:fs';
import { Mocha } from 'mocha';

export async function run() {
  const { tallyFile, grep } = JSON.parse(process.env.MUSTER_HOST_SUITE!);
  const mocha = new Mocha({ timeout: 60_000, slow: 4000, grep });
  mocha.suite.emit('pre-require', globalThis, 'api', mocha);
  await import('./api.test.ts');
  const tally = await new Promise<{ passed: number; failed: number }>((resolve) => {
    const runner = mocha.run((failed) => resolve({ passed: runner.stats!.passes, failed }));
  });
  fs.writeFileSync(tallyFile, JSON.stringify(tally));
  if (tally.failed) throw new Error(`${tally.failed} failed`);
}
