import { EventEmitter } from 'node:events';
import { messageOf } from '../../../protocol/text.ts';
import type { ByteSource } from '../../base/source.ts';
import { linuxProcesses } from '../../base/processes/linux.ts';
import { macosProcesses } from '../../base/processes/macos.ts';
import type { Machine, Processes } from '../../base/processes/processes.ts';
import { quoted, Shell } from './shell.ts';
import { POLL_MS, sshSource } from './sshSource.ts';

const FIRST_RETRY_MS = 1000;
const LAST_RETRY_MS = 300_000;
/** A connection that lasted this long starts the backing off afresh. */
const STEADY_MS = 60_000;
const SKEW_MS = 5000;
const SMALL = 1024 * 1024;
/** Picks the arguments for GNU or BSD stat, and says what the system and its time are. */
const GREETING = `LC_ALL=C TZ=UTC0; export LC_ALL TZ
if stat -c %s / >/dev/null; then flag=-c format='%s %Y %i %n'; else flag=-f format='%z %m %i %N'; fi
printf '\\n%s %s' "$(uname -s)" "$(date +%s)"`;

/** Another machine, through one connection that is made again when it is lost. Emits "change" at either. */
export class Host extends EventEmitter<{ change: [] }> implements Machine {
  readonly source: ByteSource = sshSource((script, most) => this.run(script, most));
  /** Add this to one of the host's times to get this machine's. */
  skew = 0;
  private shell: Promise<Shell>;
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
      this.system === 'Linux'
        ? linuxProcesses(this.source)
        : macosProcesses(async (program, args) => {
            const [, stdout = '', code] =
              /^(.*)\n(\d+)$/s.exec(
                (await this.run(`${[program, ...args].map(quoted).join(' ')}; printf '\\n%s' $?`, SMALL)).toString(),
              ) ?? [];
            return { stdout, code: Number(code ?? 127) };
          });
    return {
      pollMs: POLL_MS,
      inspect: (pids) => chosen().inspect(pids),
      lockOwners: (paths) => chosen().lockOwners(paths),
    };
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
    this.shell.then(
      (shell) => shell.close('This host is no longer in muster.hosts.'),
      () => {},
    );
  }

  private async run(script: string, most: number): Promise<Buffer> {
    return (await this.shell).run(script, most);
  }

  private connect(): Promise<Shell> {
    const began = Date.now();
    const connecting = Shell.open(this.name, this.env).then(async (shell) => {
      // Whatever a login script prints comes first.
      const [, system = '', seconds] =
        /(\S+) (\d+)$/.exec((await shell.run(GREETING, SMALL)).toString().slice(-200)) ?? [];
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
