// npm start: Muster on a demo project, with the real agent CLIs and a scripted model, in a throwaway home.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import spawn from 'cross-spawn';
import { CodeServer, profileArgs, QUIET_SETTINGS } from '../test/support/codeServer.ts';
import type { Sandbox } from '../test/support/sandbox.ts';
import { createDemoHome } from './demo/home.ts';
import { displayEnvironment } from './lib/isolate.ts';
import { findCode, findCodeServer, run } from './lib/programs.ts';
import { packageExtension } from './lib/vsix.ts';

const SCRIPTED = 'The agents are the real Claude Code and Codex. Their model is scripted, so no account is needed.';
const SETTINGS = {
  ...QUIET_SETTINGS,
  'security.workspace.trust.enabled': false,
  'window.title': 'Muster demo (scripted model)',
};

/** The hub needs Node 22, which an older Node borrows from the editor. */
function electronOf(code: string): string | undefined {
  const bin = path.dirname(fs.realpathSync(code));
  const candidates = [
    '../code',
    '../Code.exe',
    '../../../MacOS/Code',
    '../../../MacOS/Electron',
    '/snap/code/current/usr/share/code/code',
  ];
  return candidates.map((file) => path.resolve(bin, file)).find((file) => fs.existsSync(file));
}

async function showInDesktop(code: string, sandbox: Sandbox, vsix: string): Promise<void> {
  const env = { ...displayEnvironment(), ...sandbox.env };
  run(code, [...profileArgs(sandbox), '--install-extension', vsix], { quiet: true, env });
  console.log(`\nOpening VS Code. ${SCRIPTED}\nClick Muster in the activity bar. Close the window to end the demo.`);
  await once(
    spawn(code, [...profileArgs(sandbox), '--wait', '--new-window', sandbox.project], { env, stdio: 'inherit' }),
    'close',
  );
}

async function showInBrowser(sandbox: Sandbox, vsix: string): Promise<CodeServer> {
  const password = randomBytes(12).toString('base64url');
  const server = await CodeServer.start(sandbox, { ...findCodeServer(), install: [vsix], password });
  console.log(
    `\n${SCRIPTED}\n\n  Address:  ${server.url}/?folder=${sandbox.project}\n  Password: ${password}\n\nClick Muster in the activity bar. Press Ctrl+C here to end the demo.`,
  );
  return server;
}

const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM'), once(process, 'SIGHUP')]);
const vsix = await packageExtension();
const code = findCode();
const runtime =
  Number.parseInt(process.versions.node, 10) >= 22 ? undefined : ((code && electronOf(code)) ?? findCodeServer().node);
console.log('Writing a few conversations…');
const sandbox = await createDemoHome(runtime);
try {
  sandbox.write('data/User/settings.json', JSON.stringify(SETTINGS, null, 2));
  if (code) await Promise.race([showInDesktop(code, sandbox, vsix), stopped]);
  else {
    const server = await showInBrowser(sandbox, vsix);
    await stopped;
    await server.stop();
  }
} finally {
  sandbox.dispose();
}
process.exit(0);
