import { type ChildProcess, execFile, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import type { Sandbox } from './sandbox.ts';
import { isAlive, until } from './until.ts';

export const QUIET_SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.enableExperiments': false,
  'chat.disableAIFeatures': true,
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'git.openRepositoryInParentFolders': 'never',
};

export interface ServerOptions {
  node: string;
  entry: string;
  install: string[];
  /** A browser's storage belongs to one origin, so a restart must use the same port. */
  port?: number;
  password?: string;
  asksTrust?: boolean;
  /** The only ones of VS Code's own extensions to load. */
  builtIns?: string[];
}

/** VS Code's own folders inside a sandbox. */
export const profileArgs = (sandbox: Sandbox): string[] => [
  '--user-data-dir',
  sandbox.folder('data'),
  '--extensions-dir',
  sandbox.folder('extensions'),
];

function builtInArgs(sandbox: Sandbox, entry: string, names: string[]): string[] {
  const [all, some] = [path.resolve(entry, '../../../lib/vscode/extensions'), sandbox.folder('built-in')];
  for (const name of names)
    if (!fs.existsSync(path.join(some, name))) fs.symlinkSync(path.join(all, name), path.join(some, name));
  return ['--builtin-extensions-dir', some];
}

export class CodeServer {
  private constructor(
    private readonly child: ChildProcess,
    readonly url: string,
  ) {}

  static async start(
    sandbox: Sandbox,
    { node, entry, install, port = 0, password, asksTrust, builtIns }: ServerOptions,
  ): Promise<CodeServer> {
    const env = { ...sandbox.env, EXTENSIONS_GALLERY: '{}', PASSWORD: password };
    const profile = [entry, ...profileArgs(sandbox)];
    const installs = install.flatMap((vsix) => ['--install-extension', path.resolve(vsix)]);
    if (installs.length) await promisify(execFile)(node, [...profile, ...installs, '--force'], { env });
    const quiet = [
      '--disable-telemetry',
      '--disable-update-check',
      '--disable-getting-started-override',
      '--disable-proxy',
      ...(asksTrust ? [] : ['--disable-workspace-trust']),
      ...(builtIns ? builtInArgs(sandbox, entry, builtIns) : []),
    ];
    const listen = ['--auth', password ? 'password' : 'none', '--bind-addr', `127.0.0.1:${port}`];
    const child = spawn(node, [...profile, ...quiet, ...listen], {
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    let output = '';
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (chunk: Buffer) => (output = (output + chunk.toString()).slice(-20_000)));
    return new CodeServer(
      child,
      await until(
        () => /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(output)?.[1],
        () => `code-server:\n${output}`,
      ),
    );
  }

  async stop(): Promise<void> {
    const group = -this.child.pid!;
    if (isAlive(group)) process.kill(group, 'SIGTERM');
    await until(() => !isAlive(group), 'code-server to end', 3000).catch(
      () => isAlive(group) && process.kill(group, 'SIGKILL'),
    );
  }
}
