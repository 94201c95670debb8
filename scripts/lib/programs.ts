// Finds the programs that the demo and the tests need, and installs those that it can.
import fs from 'node:fs';
import path from 'node:path';
import spawn from 'cross-spawn';
import which from 'which';

const WORKBENCH_VERSION = '4.114.0';

export const onPath = (...names: string[]): string | undefined =>
  names.map((name) => which.sync(name, { nothrow: true })).find(Boolean) ?? undefined;

export function run(program: string, args: string[], { quiet = false, env = process.env, cwd = '.' } = {}): void {
  const { status, stdout, stderr } = spawn.sync(program, args, {
    stdio: quiet ? 'pipe' : 'inherit',
    encoding: 'utf8',
    env,
    cwd,
  });
  if (status !== 0) throw new Error(`${[program, ...args].join(' ')} failed.\n${stdout ?? ''}${stderr ?? ''}`);
}

/** A Debian package's program: found, installed when root, or else refused with the command that installs it. */
export function systemProgram(debianPackage: string, ...names: string[]): string {
  if (!onPath(...names) && process.getuid?.() === 0 && onPath('apt-get')) {
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    console.log(`Installing ${debianPackage}…`);
    run('apt-get', ['update'], { quiet: true, env });
    run('apt-get', ['install', '-y', '--no-install-recommends', debianPackage], { quiet: true, env });
  }
  const found = onPath(...names);
  if (found) return found;
  throw new Error(
    `${names[0]} is needed. Install it with: ${process.platform === 'darwin' ? 'brew install' : 'sudo apt-get install -y'} ${debianPackage}`,
  );
}

const BROWSERS = [
  'chromium',
  'chromium-browser',
  'google-chrome',
  'google-chrome-stable',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
];
export const findBrowser = (): string => process.env.CHROMIUM_BIN ?? systemProgram('chromium', ...BROWSERS);

/** Desktop VS Code. The `code` in a remote window's terminal only talks to that window. */
export function findCode(): string | undefined {
  const code = onPath('code', '/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code');
  return code?.includes('remote-cli') ? undefined : code;
}

export interface CodeServer {
  /** The Node 22 that it comes with. */
  node: string;
  entry: string;
}

/** Launcher scripts are passed over, since conda-forge's splits arguments at spaces and runs any `node` on PATH. */
function codeServerAt(launcher: string): CodeServer | undefined {
  if (!fs.existsSync(launcher)) return undefined;
  const root = path.resolve(fs.realpathSync(launcher), '../..');
  const existing = (...files: string[]): string | undefined =>
    files.map((file) => path.join(root, file)).find((file) => fs.existsSync(file));
  const entry = existing(
    'share/code-server/out/node/entry.js',
    'out/node/entry.js',
    'node/entry.js',
    'lib/code-server/out/node/entry.js',
  );
  return entry
    ? { entry, node: existing('bin/node', 'lib/node', 'lib/code-server/lib/node') ?? process.execPath }
    : undefined;
}

function versionOf({ entry }: CodeServer): string {
  return (JSON.parse(fs.readFileSync(path.resolve(entry, '../../../package.json'), 'utf8')) as { version: string })
    .version;
}

export function findCodeServer(version = WORKBENCH_VERSION): CodeServer {
  const chosen = version === WORKBENCH_VERSION && process.env.CODE_SERVER_BIN;
  if (chosen) {
    const server = codeServerAt(chosen);
    if (!server) throw new Error(`CODE_SERVER_BIN is ${chosen}, which is not an installed code-server.`);
    return server;
  }
  const prefix = path.resolve('.cache', `code-server-${version}`);
  const installed = path.join(prefix, 'bin', 'code-server');
  const sameRelease = (server: CodeServer | undefined): boolean =>
    !!server && versionOf(server).startsWith(version.replace(/\d+$/, ''));
  const found = [onPath('code-server') ?? '', installed].map(codeServerAt).find(sameRelease);
  if (found) return found;
  fromCondaForge(
    prefix,
    `code-server=${version}`,
    `curl -fsSL https://code-server.dev/install.sh | sh -s -- --version ${version}`,
  );
  return codeServerAt(installed)!;
}

function fromCondaForge(prefix: string, name: string, otherwise: string, ...options: string[]): void {
  const conda = onPath('micromamba', 'mamba', 'conda');
  if (!conda)
    throw new Error(
      `${name} is needed. Install micromamba, which then fetches it${otherwise && `, or run: ${otherwise}`}`,
    );
  console.log(`Installing ${name} from conda-forge…`);
  fs.rmSync(prefix, { recursive: true, force: true });
  run(conda, ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...options, name], {
    quiet: true,
  });
}

/** Node for Windows, which Wine runs. Undefined on Windows itself. */
export function findWindowsNode(): string | undefined {
  if (process.platform === 'win32') return undefined;
  systemProgram('wine64', '/usr/lib/wine/wine64', 'wine');
  systemProgram('wine', 'wine');
  const node = path.resolve('.cache/node-windows/node.exe');
  if (!fs.existsSync(node)) fromCondaForge(path.dirname(node), 'nodejs=22.22', '', '--platform', 'win-64', '--no-deps');
  return node;
}

export function findPowerShell(): string {
  const installed = path.resolve('.cache/powershell/bin/pwsh');
  if (!onPath('powershell.exe', 'pwsh', installed)) fromCondaForge(path.resolve('.cache/powershell'), 'powershell', '');
  return onPath('powershell.exe', 'pwsh', installed)!;
}
