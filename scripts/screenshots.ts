// npm run screenshots: retakes the pictures in docs/images, from the packaged extension in the real workbench.
import { cleanEnvironment, isolated } from './lib/isolate.ts';
import { findBrowser, findCodeServer, run } from './lib/programs.ts';
import { packageExtension } from './lib/vsix.ts';

const { node, entry } = findCodeServer();
const env = cleanEnvironment(node, { MUSTER_TEST_BROWSER: findBrowser(), MUSTER_TEST_WORKBENCH: entry });
await packageExtension();
const [program = '', ...args] = isolated([node, '--import', 'tsx', 'scripts/demo/photograph.ts']);
run(program, args, { env });
