// npm run bench [-- --tenfold] [--only part,part] [--minutes 60]
import { cleanEnvironment, isolated } from './lib/isolate.ts';
import { findBrowser, findCodeServer, run, systemProgram } from './lib/programs.ts';
import { packageExtension } from './lib/vsix.ts';

if (process.platform !== 'linux') throw new Error('The benchmark reads /proc, and so runs only on Linux.');
const { node, entry } = findCodeServer();
systemProgram('ripgrep', 'rg');
systemProgram('openssh-server', 'sshd', '/usr/sbin/sshd');
const env = cleanEnvironment(node, {
  MUSTER_TEST_BROWSER: findBrowser(),
  MUSTER_TEST_WORKBENCH: entry,
  MUSTER_CORPUS: process.env.MUSTER_CORPUS,
});
await packageExtension();
const [program = '', ...args] = isolated([node, '--import', 'tsx', 'scripts/bench/main.ts', ...process.argv.slice(2)]);
run(program, args, { env });
