// A real VS Code workbench: code-server, shown in Chromium and driven by Playwright.
import fs from 'node:fs';
import path from 'node:path';
import { format } from 'node:util';
import { type BrowserContext, chromium } from 'playwright-core';
import { CodeServer, QUIET_SETTINGS } from './codeServer.ts';
import type { Sandbox } from './sandbox.ts';
import { until } from './until.ts';
import { Window } from './window.ts';

export interface WorkbenchOptions {
  install?: string[];
  settings?: Record<string, unknown>;
  port?: number;
  asksTrust?: boolean;
  builtIns?: string[];
  viewport?: { width: number; height: number };
  scale?: number;
  /** The folder of the browser's profile, which holds globalState. */
  profile?: string;
}

const NO_BACKGROUND_TRAFFIC = [
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-smooth-scrolling',
];

export class Workbench {
  private constructor(
    readonly sandbox: Sandbox,
    private readonly server: CodeServer,
    readonly browser: BrowserContext,
    private readonly options: WorkbenchOptions,
  ) {}

  static async start(sandbox: Sandbox, options: WorkbenchOptions = {}): Promise<Workbench> {
    const {
      install = ['muster.vsix'],
      settings,
      port,
      asksTrust,
      builtIns,
      viewport = { width: 1280, height: 800 },
      scale,
      profile = 'browser',
    } = options;
    const all = {
      ...QUIET_SETTINGS,
      'workbench.colorTheme': 'Default Dark Modern',
      'editor.cursorBlinking': 'solid',
      'terminal.integrated.gpuAcceleration': 'off',
      ...settings,
    };
    sandbox.write('data/User/settings.json', JSON.stringify(all));
    sandbox.write(
      'data/Machine/settings.json',
      JSON.stringify(Object.fromEntries(Object.entries(all).filter(([name]) => name.startsWith('muster.')))),
    );
    const [server, browser] = await Promise.all([
      CodeServer.start(sandbox, {
        node: process.execPath,
        entry: process.env.MUSTER_TEST_WORKBENCH ?? '',
        install,
        port,
        asksTrust,
        builtIns,
      }),
      chromium.launchPersistentContext(sandbox.folder(profile), {
        executablePath: process.env.MUSTER_TEST_BROWSER,
        env: { PATH: sandbox.env.PATH ?? '', HOME: sandbox.home, TMPDIR: sandbox.folder('tmp') },
        args: NO_BACKGROUND_TRAFFIC,
        viewport,
        deviceScaleFactor: scale,
        permissions: ['clipboard-read', 'clipboard-write'],
      }),
    ]);
    browser.setDefaultTimeout(30_000);
    return new Workbench(sandbox, server, browser, options);
  }

  get storage(): string {
    return path.join(this.sandbox.root, 'data/User/globalStorage/muster.muster');
  }

  get hubPid(): number {
    return (JSON.parse(fs.readFileSync(path.join(this.storage, 'hub.json'), 'utf8')) as { pid: number }).pid;
  }

  /** Replaces Muster's settings, as saving the settings file would. */
  configure(settings: Record<string, unknown>): void {
    this.sandbox.write('data/Machine/settings.json', JSON.stringify(settings));
  }

  /** One more window, with an extension host of its own. */
  async openWindow(folder = this.sandbox.project): Promise<Window> {
    const window = new Window(await this.browser.newPage());
    await window.page.goto(this.urlOf(folder, []));
    await window.ready();
    return window;
  }

  /** Runs the entry that @vscode/test-electron would. */
  async runExtensionTests(extension: string, tests: string): Promise<void> {
    const remote = (file: string): string => `vscode-remote://${new URL(this.server.url).host}${encodeURI(file)}`;
    const page = await this.browser.newPage();
    let ended = false;
    await page.exposeFunction(
      'codeAutomationLog',
      (level: string, args: unknown[]) =>
        level === 'info' && /^\s/.test(String(args[0])) && console.log(format(...args)),
    );
    await page.exposeFunction('codeAutomationExit', () => (ended = true));
    await page.goto(
      this.urlOf(this.sandbox.project, [
        ['extensionDevelopmentPath', remote(extension)],
        ['extensionTestsPath', remote(tests)],
      ]),
    );
    await until(() => ended, 'the extension tests', 300_000);
  }

  /** Quits VS Code and starts it again. `between` runs while it is down. */
  async restart(between: () => unknown = () => {}, options: WorkbenchOptions = {}): Promise<Workbench> {
    await this.stop();
    await between();
    return Workbench.start(this.sandbox, {
      ...this.options,
      install: [],
      port: Number(new URL(this.server.url).port),
      ...options,
    });
  }

  async stop(): Promise<void> {
    await this.browser.close().catch(() => {});
    await this.server.stop();
  }

  private urlOf(folder: string, payload: string[][]): string {
    const target = { [folder.endsWith('.code-workspace') ? 'workspace' : 'folder']: folder };
    return `${this.server.url}/?${new URLSearchParams({ ...target, payload: JSON.stringify([['skipWelcome', 'true'], ...payload]) })}`;
  }
}
