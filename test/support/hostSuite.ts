import fs from 'node:fs';
import path from 'node:path';
import { prepareHostSuite } from './hostBundle.ts';
import { Workbench } from './workbench.ts';

/** Runs the extension-host suite in code-server, and returns its counts. */
export async function runHostSuite(): Promise<unknown> {
  const { sandbox, testsPath, tallyFile } = await prepareHostSuite();
  const workbench = await Workbench.start(sandbox, { install: [] });
  try {
    await workbench.runExtensionTests(path.resolve('.'), testsPath);
    return JSON.parse(fs.readFileSync(tallyFile, 'utf8'));
  } finally {
    await workbench.stop();
    sandbox.dispose();
  }
}
