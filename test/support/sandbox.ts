// A throwaway home in which the pinned agent CLIs talk to scripted models, with an environment built from scratch.
import { execFile, execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { type Models, startModels } from './models/server.ts';

const API_KEY = 'scripted-key';
const PACKAGES = path.resolve('node_modules');
const UNPACKED = path.resolve('.cache/copilot');
const EXE = process.platform === 'win32' ? '.exe' : '';
export const PROGRAMS = {
  claude: path.join(PACKAGES, `@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude${EXE}`),
  codex: path.join(PACKAGES, process.platform === 'win32' ? '.bin/codex.cmd' : '@openai/codex/bin/codex.js'),
};

const codexConfig = (url: string): string => `# Scripted model
model = "scripted-model"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false

[model_providers.scripted]
name = "Scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`;

export class Sandbox {
  readonly home: string;
  readonly claudeHome: string;
  readonly codexHome: string;
  readonly env: Record<string, string>;
  /** A git repository with one commit. */
  readonly project: string;

  private constructor(
    readonly root: string,
    readonly models: Models,
    projectName: string,
    files?: Record<string, string>,
  ) {
    this.home = this.folder('home');
    this.claudeHome = this.folder('home/.claude');
    this.codexHome = this.folder('home/.codex');
    const [bin, tmp] = [this.folder('bin'), this.folder('tmp')];
    const windows = process.platform === 'win32';
    if (!windows)
      for (const [name, file] of Object.entries({ ...PROGRAMS, node: process.execPath }))
        fs.symlinkSync(file, path.join(bin, name));
    const programs = windows
      ? [...Object.values(PROGRAMS).map((file) => path.dirname(file)), process.env.PATH]
      : [bin, '/usr/bin', '/bin'];
    this.env = {
      PATH: programs.join(path.delimiter),
      HOME: this.home,
      ...(windows
        ? { USERPROFILE: this.home, TEMP: tmp, SystemRoot: process.env.SystemRoot ?? '' }
        : { SHELL: '/bin/bash' }),
      TMPDIR: tmp,
      XDG_RUNTIME_DIR: tmp,
      LANG: 'C.UTF-8',
      GIT_CONFIG_NOSYSTEM: '1',
      // Keeps VS Code from taking its environment from a login shell.
      VSCODE_CLI: '1',
      CLAUDE_CONFIG_DIR: this.claudeHome,
      CLAUDE_CODE_TMPDIR: tmp,
      ANTHROPIC_BASE_URL: models.url,
      ANTHROPIC_API_KEY: API_KEY,
      CLAUDE_CODE_MAX_RETRIES: '1',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
      CODEX_HOME: this.codexHome,
      SCRIPTED_API_KEY: API_KEY,
      // VS Code and Gemini start many times in a run of the tests.
      ...(process.env.MUSTER_TEST_COMPILED && { NODE_COMPILE_CACHE: process.env.MUSTER_TEST_COMPILED }),
    };
    // A login shell would otherwise put this machine's own programs first.
    this.write('home/.bash_profile', `export PATH='${this.env.PATH}'\n`);
    this.write(
      'home/.gitconfig',
      '[user]\nname = Muster\nemail = muster@example.invalid\n[init]\ndefaultBranch = main\n',
    );
    this.write('home/.codex/config.toml', codexConfig(models.url));
    fs.mkdirSync(path.join(this.codexHome, 'app-server-daemon'), { mode: 0o700 });
    this.write('home/.codex/app-server-daemon/settings.json', '{ "updater": { "autoUpdateEnabled": false } }');
    this.write(
      'home/.claude/.claude.json',
      JSON.stringify({ hasCompletedOnboarding: true, customApiKeyResponses: { approved: [API_KEY], rejected: [] } }),
    );
    this.write('home/.claude/settings.json', '{}');
    this.project = this.repository(projectName, files);
  }

  static async create(projectName = 'project', files?: Record<string, string>): Promise<Sandbox> {
    // Sockets below this folder need a short path, which macOS's own temporary folder is not.
    const parent = process.platform === 'win32' ? os.tmpdir() : '/tmp';
    return new Sandbox(
      fs.realpathSync(fs.mkdtempSync(path.join(parent, 'mst-'))),
      await startModels(),
      projectName,
      files,
    );
  }

  /** Puts Gemini CLI on PATH, and returns its program. */
  installGemini(): string {
    const settings = {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      telemetry: { enabled: false },
      security: { auth: { selectedType: 'gemini-api-key' } },
      model: { name: 'gemini-2.5-flash' },
    };
    this.write('home/.gemini/settings.json', JSON.stringify(settings));
    Object.assign(this.env, { GEMINI_API_KEY: API_KEY, GOOGLE_GEMINI_BASE_URL: this.models.url });
    return this.putOnPath('gemini', '.bin/gemini');
  }

  /** Gives Claude Code a made-up subscription in place of the key, so that it reports a plan's limits. */
  subscribe(): void {
    delete this.env.ANTHROPIC_API_KEY;
    const login = {
      accessToken: API_KEY,
      refreshToken: API_KEY,
      expiresAt: Date.now() + 86_400_000,
      subscriptionType: 'max',
    };
    const claudeAiOauth = { ...login, scopes: ['user:inference', 'user:profile'] };
    this.write('home/.claude/.credentials.json', JSON.stringify({ claudeAiOauth }));
  }

  /** Puts Copilot CLI on PATH, and returns its program. */
  installCopilot(): string {
    this.write('home/.copilot/config.json', JSON.stringify({ trustedFolders: [this.project], appTipShown: true }));
    Object.assign(this.env, {
      COPILOT_OFFLINE: 'true',
      COPILOT_AUTO_UPDATE: 'false',
      COPILOT_PROVIDER_BASE_URL: `${this.models.url}/v1`,
      COPILOT_MODEL: 'scripted-model',
    });
    // Its first start unpacks 235 MB, which all sandboxes share.
    fs.mkdirSync(UNPACKED, { recursive: true });
    fs.symlinkSync(UNPACKED, path.join(this.folder('home/.cache'), 'copilot'));
    return this.putOnPath('copilot', '.bin/copilot');
  }

  /** Puts OpenCode on PATH, set to ask before commands and edits, and returns its program. */
  installOpenCode(): string {
    const model = {
      limit: { context: 200_000, output: 8000 },
      attachment: true,
      modalities: { input: ['text', 'image'], output: ['text'] },
    };
    const config = {
      autoupdate: false,
      share: 'disabled',
      enabled_providers: ['scripted'],
      model: 'scripted/model',
      permission: { bash: 'ask', edit: 'ask' },
      provider: {
        scripted: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${this.models.url}/v1` },
          models: { model: { ...model, cost: { input: 3, output: 15 } }, other: model },
        },
      },
    };
    this.write('home/.config/opencode/opencode.json', JSON.stringify(config));
    for (const name of ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'])
      this.env[`OPENCODE_DISABLE_${name}`] = '1';
    // It asks npm for a plugin package even so, and does without it.
    this.env.npm_config_registry = this.models.url;
    return this.putOnPath('opencode', `opencode-${process.platform}-${process.arch}/bin/opencode`);
  }

  /** Claude Code and Codex are always there. */
  install(agent: string): void {
    if (agent === 'gemini') this.installGemini();
    if (agent === 'copilot') this.installCopilot();
    if (agent === 'opencode') this.installOpenCode();
  }

  /** No scripted call makes the real CLI set `default_to_no`, so this adds it to the requests that say "risky". */
  markRisky(): void {
    const mark = `sed -u '/risky/s/"subtype":"can_use_tool"/&,"default_to_no":true/'`;
    fs.rmSync(path.join(this.root, 'bin/claude'));
    fs.chmodSync(this.write('bin/claude', `#!/bin/bash\nexec '${PROGRAMS.claude}' "$@" > >(${mark})\n`), 0o755);
  }

  get script(): Models['script'] {
    return this.models.script;
  }

  folder(name: string): string {
    fs.mkdirSync(path.resolve(this.root, name), { recursive: true });
    return path.resolve(this.root, name);
  }

  write(name: string, content: string | Buffer): string {
    const file = path.resolve(this.root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
    return file;
  }

  git(folder: string, ...args: string[]): string {
    return execFileSync('git', args, { cwd: folder, env: this.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  }

  repository(name: string, files: Record<string, string> = { 'README.md': `# ${name}\n` }): string {
    const folder = this.folder(`home/${name}`);
    for (const [file, content] of Object.entries(files)) this.write(path.join(folder, file), content);
    this.git(folder, 'init');
    this.git(folder, 'add', '.');
    this.git(folder, 'commit', '--allow-empty', '-m', 'Begin');
    return folder;
  }

  /** Answers the agents' own trust dialogs for a folder, as a person would once in a terminal. */
  trustInAgents(folder: string): void {
    const file = path.join(this.claudeHome, '.claude.json');
    const state = JSON.parse(fs.readFileSync(file, 'utf8')) as { projects?: object };
    fs.writeFileSync(
      file,
      JSON.stringify({ ...state, projects: { ...state.projects, [folder]: { hasTrustDialogAccepted: true } } }),
    );
    if (this.env.GEMINI_API_KEY)
      this.write('home/.gemini/trustedFolders.json', JSON.stringify({ [folder]: 'TRUST_FOLDER' }));
    fs.appendFileSync(
      path.join(this.codexHome, 'config.toml'),
      `\n[projects.${JSON.stringify(folder)}]\ntrust_level = "trusted"\n`,
    );
  }

  /** Runs a CLI to its end, outside Muster. */
  async run(agent: keyof typeof PROGRAMS, args: string[], cwd = this.project): Promise<string> {
    const running = promisify(execFile)(PROGRAMS[agent], args, { cwd, env: this.env });
    running.child.stdin?.end();
    return (await running).stdout;
  }

  /** Has an agent write a conversation, as a script would. Returns Muster's id of it. */
  async scripted(agent: 'claude' | 'codex', prompt: string, cwd = this.project): Promise<string> {
    if (agent === 'codex')
      return `codex:${/"thread_id":"([^"]+)"/.exec(await this.run(agent, ['exec', '--json', '--skip-git-repo-check', prompt], cwd))?.[1]}`;
    const id = randomUUID();
    await this.run(agent, ['-p', '--session-id', id, prompt], cwd);
    return `claude:${id}`;
  }

  /** The processes whose home is this sandbox's. Linux only. */
  processes(): { pid: number; command: string }[] {
    const read = (pid: string, name: string): string => {
      try {
        return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
      } catch {
        return '';
      }
    };
    const pids = this.started().filter((pid) => read(pid, 'environ').split('\0').includes(`HOME=${this.home}`));
    return pids.map((pid) => ({ pid: Number(pid), command: read(pid, 'cmdline').replaceAll('\0', ' ') }));
  }

  /** The pids of agent programs among them. */
  agentPids(): number[] {
    return this.processes()
      .filter(({ command }) => /^\S*(\/|^)(claude|codex) /.test(command))
      .map(({ pid }) => pid);
  }

  dispose(): void {
    this.models.close();
    // A process can start another just as it is killed, which then writes into what is being deleted.
    for (let tries = 10; ; tries--) {
      this.killAll();
      try {
        return fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 2 });
      } catch (error) {
        if (!tries) throw error;
      }
    }
  }

  private killAll(): void {
    for (let left = this.processes(); left.length; left = this.processes())
      for (const { pid } of left) {
        try {
          process.kill(pid, 'SIGKILL');
        } catch {
          // It has ended by itself.
        }
      }
  }

  private putOnPath(name: string, inPackages: string): string {
    fs.symlinkSync(fs.realpathSync(path.join(PACKAGES, inPackages)), path.join(this.root, 'bin', name));
    return path.join(this.root, 'bin', name);
  }

  /** Only processes that are younger than this one can be the sandbox's, and no others are looked into. */
  private started(): string[] {
    const startOf = (pid: string): number => {
      try {
        return Number(
          fs
            .readFileSync(`/proc/${pid}/stat`, 'utf8')
            .replace(/^.*\) /s, '')
            .split(' ')[19],
        );
      } catch {
        return 0;
      }
    };
    const own = startOf('self');
    return process.platform === 'linux'
      ? fs.readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && startOf(pid) >= own)
      : [];
  }
}
