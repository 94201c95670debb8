import { execFileSync } from 'node:child_process';
import path from 'node:path';
import type { TerminalLaunch } from '../../src/extension/protocol/hub.ts';
import { runOnce } from '../../src/extension/system/runOnce.ts';
import type { Client } from './client.ts';
import type { Sandbox } from './sandbox.ts';
import { until } from './until.ts';

let count = 0;

/** What each agent shows once it takes a prompt. */
export const READY = {
  claude: /❯/,
  codex: /›[^]*(scripted-model|gpt-)/i,
  gemini: /Type your message/,
  copilot: /scripted-model/,
  opencode: /ctrl\+p commands/,
};
type Agent = keyof typeof READY;

/** An agent in a real terminal: a pane of the sandbox's own tmux server. */
export class Terminal {
  name = `terminal-${++count}`;
  private runsGemini = false;

  constructor(private readonly sandbox: Sandbox) {}

  static async start(
    sandbox: Sandbox,
    agent: Agent,
    args = agent === 'codex' ? ['--no-daemon'] : [],
    cwd = sandbox.project,
  ): Promise<Terminal> {
    const mode = agent === 'claude' && !args.includes('--permission-mode') ? ['--permission-mode', 'default'] : [];
    const terminal = new Terminal(sandbox).open(['env', agent, ...args, ...mode], cwd);
    await terminal.shows(READY[agent]);
    return terminal;
  }

  open(command: string[], cwd = this.sandbox.project): this {
    this.runsGemini = command.some((part) => path.basename(part) === 'gemini');
    this.tmux('new-session', '-d', '-s', this.name, '-x', '140', '-y', '40', '-c', cwd, ...command);
    return this;
  }

  tmux(...args: string[]): string {
    const socket = path.join(this.sandbox.root, 'tmux');
    return execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...args], {
      env: this.sandbox.env,
      encoding: 'utf8',
      stdio: 'pipe',
    });
  }

  get screen(): string {
    return this.tmux('capture-pane', '-p', '-t', this.name);
  }

  get pid(): number {
    return Number(this.tmux('display-message', '-p', '-t', this.name, '#{pane_pid}'));
  }

  async shows(pattern: RegExp): Promise<void> {
    await until(
      () => pattern.test(this.screen),
      () => `${pattern} in:\n${this.screen}`,
    );
  }

  press(key: string): void {
    this.tmux('send-keys', '-t', this.name, key);
  }

  /** Pastes, since an Enter that follows fast typing is taken for part of a paste. */
  async type(text: string): Promise<void> {
    this.tmux('set-buffer', '--', text);
    this.tmux('paste-buffer', '-p', '-t', this.name);
    await until(
      () => this.screen.includes(text),
      () => `"${text}" in:\n${this.screen}`,
    );
    this.press('Enter');
    if (this.runsGemini) await this.enterUntilTaken();
  }

  /** Gemini takes an Enter for a new line until a timer of its own has ended the paste, and does not show when that is. */
  private async enterUntilTaken(): Promise<void> {
    const hasNewLine = () => /^ > .*\n *\n▀/m.test(this.screen);
    const report = () => `Gemini to take the prompt in:\n${this.screen}`;
    while ((await until(() => (READY.gemini.test(this.screen) ? 'taken' : hasNewLine()), report)) !== 'taken') {
      this.press('BSpace');
      await until(() => !hasNewLine(), report);
      this.press('Enter');
    }
  }

  /** Another terminal, in which a tmux client shows this one. */
  attach(): Terminal {
    const socket = path.join(this.sandbox.root, 'tmux');
    return new Terminal(this.sandbox).open(['env', '-u', 'TMUX', 'tmux', '-S', socket, 'attach', '-t', this.name]);
  }

  close(): void {
    this.tmux('kill-session', '-t', this.name);
  }
}

/** Starts an agent in a terminal, has it answer one prompt, and opens that session. */
export async function inTerminal(client: Client, agent: Agent, args?: string[], prompt = 'Hello') {
  const terminal = await Terminal.start(client.sandbox, agent, args);
  await terminal.type(prompt);
  const row = await until(
    () => [...client.rows.values()].find(({ preview, owner }) => preview === `Echo: ${prompt}` && owner !== 'muster'),
    () => terminal.screen,
  );
  const page = await client.open(row.key);
  await page.until(
    () =>
      page.lines.at(-1) === `assistant: Echo: ${prompt}` &&
      (page.session.activity.value === 'idle' || page.session.process.value === 'unknown'),
  );
  return { terminal, page };
}

/** A window whose terminals are panes of the sandbox's tmux. `terminal` is the one that it opened last. */
export function withTerminals(sandbox: Sandbox, override?: string[]) {
  const terminal = new Terminal(sandbox);
  const closed: number[] = [];
  const openTerminal = ({ file, args, cwd }: TerminalLaunch) => {
    terminal.name = new Terminal(sandbox).name;
    const { shellPath, shellArgs } = runOnce(file, args, Date.now() + 10_000);
    return terminal.open(override ?? [shellPath, ...shellArgs], cwd).pid;
  };
  return { terminal, closed, methods: { openTerminal, closeTerminal: (pid: number) => closed.push(pid) } };
}
