// npm start: Muster on a demo project, with the real agent CLIs and a scripted model, in a throwaway home.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import spawn from 'cross-spawn';
import { CodeServer, profileArgs, QUIET_SETTINGS } from '../test/support/codeServer.ts';
import type { Sandbox } from '../test/support/sandbox.ts';
import { createDemoHome, PRICES } from './demo/home.ts';
import { displayEnvironment } from './lib/isolate.ts';
import { findCode, findCodeServer, run } from './lib/programs.ts';
import { packageExtension, packageScript } from './lib/vsix.ts';

const SCRIPTED = 'The agents are the real Claude Code and Codex. Their model is scripted, so no account is needed.';
const SETTINGS = {
  ...QUIET_SETTINGS,
  'security.workspace.trust.enabled': false,
  'window.title': 'Muster demo (scripted model)',
  'comments.openView': 'never',
  'muster.prices': PRICES,
};
/** Muster opens no page by itself, so the demo brings a script that does. */
const OPENER = `exports.activate = async () => {
  for (const command of ['workbench.view.extension.muster', 'muster.openInbox']) await require('vscode').commands.executeCommand(command);
};`;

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

async function showInDesktop(code: string, sandbox: Sandbox, install: string[]): Promise<void> {
  const env = { ...displayEnvironment(), ...sandbox.env };
  run(code, [...profileArgs(sandbox), ...install.flatMap((vsix) => ['--install-extension', vsix])], {
    quiet: true,
    env,
  });
  console.log(`\nOpening VS Code. ${SCRIPTED}\nClose the window to end the demo.`);
  await once(
    spawn(code, [...profileArgs(sandbox), '--wait', '--new-window', sandbox.project], { env, stdio: 'inherit' }),
    'close',
  );
}

async function showInBrowser(sandbox: Sandbox, install: string[]): Promise<CodeServer> {
  const password = randomBytes(12).toString('base64url');
  const server = await CodeServer.start(sandbox, { ...findCodeServer(), install, password });
  console.log(
    `\n${SCRIPTED}\n\n  Address:  ${server.url}/?folder=${sandbox.project}\n  Password: ${password}\n\nPress Ctrl+C here to end the demo.`,
  );
  return server;
}

const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM'), once(process, 'SIGHUP')]);
const vsix = await packageExtension();
const code = findCode();
const runtime =
  Number.parseInt(process.versions.node, 10) >= 22 ? undefined : ((code && electronOf(code)) ?? findCodeServer().node);
console.log('The agents are having a working morning. This takes a moment…');
const sandbox = await createDemoHome(runtime);
try {
  sandbox.write('data/User/settings.json', JSON.stringify(SETTINGS, null, 2));
  sandbox.write('data/Machine/settings.json', JSON.stringify({ 'muster.prices': PRICES }));
  const install = [vsix, packageScript(sandbox.folder('demo'), OPENER)];
  if (code) await Promise.race([showInDesktop(code, sandbox, install), stopped]);
  else {
    const server = await showInBrowser(sandbox, install);
    await stopped;
    await server.stop();
  }
} finally {
  sandbox.dispose();
}
process.exit(0);
