import { serial } from '../../../protocol/async.ts';

/** One task at a time for each name. */
export class Locks {
  private readonly lines = new Map<string, { run: ReturnType<typeof serial>; waiting: number }>();

  get busy(): boolean {
    return this.lines.size > 0;
  }

  hold<T>(name: string, task: () => Promise<T> | T): Promise<T> {
    const line = this.lines.get(name) ?? { run: serial(), waiting: 0 };
    this.lines.set(name, line);
    line.waiting++;
    return line.run(task).finally(() => --line.waiting || this.lines.delete(name));
  }

  /** Resolves once the tasks that hold or wait for a name have ended. */
  async passed(name: string): Promise<void> {
    if (this.lines.has(name)) await this.hold(name, () => {});
  }
}
