import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../protocol/text.ts';
import { linuxProcesses } from '../../base/processes/linux.ts';
import { macosProcesses } from '../../base/processes/macos.ts';
import type { Machine, Processes, RunTool } from '../../base/processes/processes.ts';
import { findRunningWithPs } from '../../base/processes/ps.ts';
import type { ByteSource } from '../../base/source.ts';
import { Shell } from './shell.ts';
import { sshSource, word } from './sshSource.ts';

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 300_000;
/** A connection that lasted this long starts the backing off afresh. */
const STEADY_MS = 60_000;
/** A watch reports what agents write, so this only has to notice one that was killed. */
const CHECK_MS = 10_000;
const BULK_IDLE_MS = 60_000;
const BULK_BYTES_PER_MS = 4000;
const SKEW_MS = 5000;
const SMALL = 1024 * 1024;
/** Programs that the person has installed for themselves may be on PATH only in their login shell. */
const SETUP = 'LC_ALL=C TZ=UTC0 PATH=$PATH:/usr/local/bin:/opt/homebrew/bin:$HOME/.local/bin; export LC_ALL TZ PATH';
/** Picks the arguments for GNU or BSD stat, and says what the system, its time and its processes' namespace are. */
const GREETING = `${SETUP}
if stat -c %s / >/dev/null; then flag=-c format='%s %Y %i %n'; else flag=-f format='%z %m %i %N'; fi
printf '\\n%s %s %s %s %s' "$(uname -s)" "$(date +%s)" "$(cut -d. -f1 /proc/uptime)" "$(readlink /proc/self/ns/pid)" "$(cat /etc/machine-id)"`;

/** Another machine, through one connection that is made again when it is lost. Emits "change" at either. */
export class Host extends EventEmitter<{ change: [] }> implements Machine {
  readonly source: ByteSource = sshSource((script, most) => this.run(script, most));
  /** The same files through a second connection, for work that must not hold up following them. */
  readonly bulkSource: ByteSource = sshSource((script, most) => this.runInBulk(script, most));
  /** The same again, at a bounded rate. */
  readonly slowSource: ByteSource = sshSource(async (script, most) => {
    const output = await this.runInBulk(script, most);
    return sleep(output.length / BULK_BYTES_PER_MS, output);
  });
  private readonly runTool: RunTool = (program, args) => this.execute([program, ...args].map(word).join(' '));
  readonly findRunning = findRunningWithPs(this.runTool);
  pidSpace: Machine['pidSpace'];
  /** Add this to one of the host's times to get this machine's. */
  skew = 0;
  private shell: Promise<Shell>;
  private bulk?: { shell: Promise<Shell>; idle: NodeJS.Timeout };
  private system = '';
  private failures = 0;
  private retry?: NodeJS.Timeout;
  private disposed = false;

  constructor(
    private readonly name: string,
    private readonly env: Record<string, string>,
  ) {
    super();
    this.shell = this.connect();
  }

  get processes(): Processes {
    const chosen = (): Processes =>
      this.system === 'Linux' ? linuxProcesses(this.source) : macosProcesses(this.runTool);
    return {
      pollMs: CHECK_MS,
      inspect: (pids) => chosen().inspect(pids),
      lockOwners: (paths) => chosen().lockOwners(paths),
    };
  }

  /** Runs a script that ends soon. */
  async execute(script: string): Promise<{ code: number; stdout: string }> {
    const [, stdout = '', code] =
      /^(.*)\n(\d+)$/s.exec((await this.run(`(${script}\n); printf '\\n%s' $?`, SMALL)).toString()) ?? [];
    return { stdout, code: Number(code ?? 127) };
  }

  /** Tries at once, if it was waiting to. */
  reconnect(): void {
    if (!this.retry) return;
    clearTimeout(this.retry);
    this.retry = undefined;
    this.shell = this.connect();
    this.shell.then(
      () => this.emit('change'),
      () => {},
    );
  }

  dispose(): void {
    this.disposed = true;
    clearTimeout(this.retry);
    this.closeBulk();
    this.shell.then(
      (shell) => shell.close('This host is no longer in muster.hosts.'),
      () => {},
    );
  }

  private async run(script: string, most: number): Promise<Buffer> {
    return (await this.shell).run(script, most);
  }

  private async runInBulk(script: string, most: number): Promise<Buffer> {
    // A host that is lost is tried again by the first connection alone.
    if (!this.bulk) await this.run(':', 0);
    if (!this.bulk) {
      const shell = Shell.open(this.name, this.env).then((opened) => opened.run(GREETING, SMALL).then(() => opened));
      const bulk = (this.bulk = { shell, idle: setTimeout(() => this.closeBulk(), BULK_IDLE_MS) });
      void shell.then((opened) => opened.ended.promise, messageOf).then(() => this.bulk === bulk && this.closeBulk());
    }
    this.bulk.idle.refresh();
    return (await this.bulk.shell).run(script, most);
  }

  private closeBulk(): void {
    clearTimeout(this.bulk?.idle);
    this.bulk?.shell.then(
      (shell) => shell.close(`The connection to ${this.name} was closed.`),
      () => {},
    );
    this.bulk = undefined;
  }

  private connect(): Promise<Shell> {
    const began = Date.now();
    const connecting = Shell.open(this.name, this.env).then(async (shell) => {
      // Whatever a login script prints comes first.
      const greeting = (await shell.run(GREETING, SMALL)).toString();
      const [system = '', seconds, uptime, namespace, machineId] = greeting
        .slice(greeting.lastIndexOf('\n') + 1)
        .split(' ');
      this.pidSpace = { bootedAt: uptime ? (Number(seconds) - Number(uptime)) * 1000 : 0, namespace, machineId };
      const skew = seconds ? Date.now() - Number(seconds) * 1000 - 500 : 0;
      if (Math.abs(skew - this.skew) > SKEW_MS) this.skew = skew;
      this.system = system;
      return shell;
    });
    void connecting
      .then((shell) => shell.ended.promise, messageOf)
      .then(() => {
        if (this.disposed) return;
        if (Date.now() - began > STEADY_MS) this.failures = 0;
        this.retry = setTimeout(() => this.reconnect(), Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.failures++));
        this.emit('change');
      });
    return connecting;
  }
}
