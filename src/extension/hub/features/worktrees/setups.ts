// Runs a repository's setup command in a worktree, once, while the prompts for that worktree wait.
import type { SetupRun } from '../../../protocol/worktrees.ts';
import { throttled } from '../../../system/throttled.ts';
import { runShell } from '../../base/processes/shell.ts';
import type { Caller } from '../../sessions/trust.ts';
import { type Made, type WorktreeRecords, variablesOf } from './records.ts';
import type { Settings } from './settings.ts';

const SHOWN_EVERY_MS = 150;

export class Setups {
  private readonly shown = new Map<string, SetupRun>();
  private readonly running = new Map<string, { ended: Promise<void>; skip: AbortController }>();

  constructor(
    private readonly records: WorktreeRecords,
    private readonly settings: Settings,
    private readonly changed: (folder: string) => void,
  ) {}

  of(folder: string | undefined): SetupRun | undefined {
    return this.shown.get(folder ?? '');
  }

  /** Rejects if the command fails, or if `signal` stops it. The setup is then still due. */
  async complete(made: Made, caller: Caller, signal?: AbortSignal): Promise<void> {
    if (!made.setupDue) return;
    if (!this.running.has(made.path)) {
      const skip = new AbortController();
      const ended = this.run(made, caller, AbortSignal.any([skip.signal, signal ?? []].flat()))
        .catch((error: unknown) => (skip.signal.aborted ? undefined : Promise.reject(error)))
        .finally(() => this.running.delete(made.path));
      this.running.set(made.path, { ended, skip });
    }
    await this.running.get(made.path)!.ended;
  }

  skip(folder: string): void {
    this.records.update(folder, { setupDue: undefined });
    this.running.get(folder)?.skip.abort();
    this.hide(folder);
  }

  hide(folder: string): void {
    if (this.shown.delete(folder)) this.changed(folder);
  }

  private async run(made: Made, caller: Caller, signal: AbortSignal): Promise<void> {
    const command = await this.settings.command(made.project, 'setup', caller);
    if (command) {
      const tell = throttled(SHOWN_EVERY_MS, () => this.changed(made.path));
      const show = (state: SetupRun['state'], output: string): void => {
        if (!signal.aborted) this.shown.set(made.path, { command, state, output });
        tell();
      };
      show('running', '');
      let ended = false;
      const { code, output } = await runShell(command, {
        cwd: made.path,
        env: { ...caller.context.env, ...variablesOf(made) },
        signal,
        onOutput: (tail) => ended || show('running', tail),
      }).catch((error: unknown) => {
        this.hide(made.path);
        throw error;
      });
      ended = true;
      show(code ? 'failed' : 'done', output);
      if (code) throw new Error(`The setup command "${command}" exited with code ${code}.`);
    } else this.hide(made.path);
    this.records.update(made.path, { setupDue: undefined });
  }
}
