// npm run test:desktop: the extension-host suite in a downloaded desktop VS Code.
import fs from 'node:fs';
import path from 'node:path';
import { downloadAndUnzipVSCode, runTests } from '@vscode/test-electron';
import { build } from '../esbuild.mjs';
import { profileArgs, QUIET_SETTINGS } from '../test/support/codeServer.ts';
import { prepareHostSuite } from '../test/support/hostBundle.ts';
import { displayEnvironment } from './lib/isolate.ts';

const vscodeExecutablePath = await downloadAndUnzipVSCode({
  version: process.argv[2] ?? 'stable',
  cachePath: path.resolve('.cache/vscode'),
});
await build();
const { sandbox, testsPath, tallyFile } = await prepareHostSuite();
try {
  sandbox.write('data/User/settings.json', JSON.stringify(QUIET_SETTINGS));
  // The runner passes on this process's environment, so that is replaced.
  process.env = { ...displayEnvironment(), ...sandbox.env };
  await runTests({
    vscodeExecutablePath,
    extensionDevelopmentPath: path.resolve('.'),
    extensionTestsPath: testsPath,
    launchArgs: [...profileArgs(sandbox), sandbox.project],
  });
} finally {
  const { passed, failed } = fs.existsSync(tallyFile)
    ? (JSON.parse(fs.readFileSync(tallyFile, 'utf8')) as { passed: number; failed: number })
    : { passed: 0, failed: 1 };
  sandbox.dispose();
  console.log(`${passed} passed, ${failed} failed`);
}
