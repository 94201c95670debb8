import { execFileSync } from 'node:child_process';
import path from 'node:path';
import type { Sandbox } from './sandbox.ts';
import { until } from './until.ts';

let count = 0;

/** An agent in a real terminal: a pane of the sandbox's own tmux server. */
export class Terminal {
  readonly name = `terminal-${++count}`;

  constructor(private readonly sandbox: Sandbox) {}

  static async start(
    sandbox: Sandbox,
    agent: 'claude' | 'codex',
    args = agent === 'codex' ? ['--no-daemon'] : [],
    cwd = sandbox.project,
  ): Promise<Terminal> {
    const terminal = new Terminal(sandbox);
    terminal.tmux(
      'new-session',
      '-d',
      '-s',
      terminal.name,
      '-x',
      '140',
      '-y',
      '40',
      '-c',
      cwd,
      'env',
      agent,
      ...args,
      ...(agent === 'claude' ? ['--permission-mode', 'default'] : []),
    );
    await terminal.shows(agent === 'claude' ? /❯/ : /›[^]*scripted-model/i);
    return terminal;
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
  }

  close(): void {
    this.tmux('kill-session', '-t', this.name);
  }
}
