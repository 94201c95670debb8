// The tmux of another machine. Muster looks at a pane through a session of its own that shares the pane's windows, so
// that no other client is moved.
import type { Remote } from '../../../protocol/rpc.ts';
import { oneLine } from '../../../protocol/text.ts';
import type { ReaderMethods } from '../../history/readerProtocol.ts';
import { quoted } from '../../history/ssh/ssh.ts';

export const VIEW_PREFIX = 'muster-view-';

export interface Pane {
  pid: number;
  id: string;
  window: string;
  session: string;
  /** It is the current pane of its window. */
  active: boolean;
  /** Its program has ended, and it is kept for its last words. */
  dead: boolean;
  /** As a person would name it, such as "work:1.0". */
  name: string;
}

export interface TmuxClient {
  /** The name of its session. */
  session: string;
  window: string;
  pane: string;
  /** It has a current pane of its own, which tmux does not report. */
  ownPane: boolean;
  /** What Muster has noted on its session. */
  note: string;
}

export class HostTmux {
  private constructor(
    private readonly reader: Remote<ReaderMethods>,
    private readonly host: string,
    /** The program, and the socket of its server. */
    private readonly words: string[],
  ) {}

  /** The server that a process runs in, or else the person's usual one. Of its environment, only TMUX leaves the host. */
  static async of(reader: Remote<ReaderMethods>, host: string, pid?: number): Promise<HostTmux> {
    const socket = pid
      ? `tr '\\0' '\\n' </proc/${pid}/environ | sed -n 's/^TMUX=\\(.*\\),[0-9]*,-*[0-9]*$/\\1/p'`
      : ':';
    const [program, path] = (await reader.runOnHost(host, `command -v tmux && ${socket}`)).stdout.split('\n');
    if (!program) throw new Error(`tmux was not found on ${host}. Install it there.`);
    return new HostTmux(reader, host, [program, '-u', ...(path ? ['-S', path] : [])]);
  }

  /** A command line for the host's shell. */
  command(...args: string[]): string {
    return [...this.words, ...args].map(quoted).join(' ');
  }

  /** A server that this starts passes its environment on, so it does not get the locale and zone that Muster reads in. */
  async run(...args: string[]): Promise<string[]> {
    const { code, stdout } = await this.reader.runOnHost(this.host, `unset LC_ALL TZ; ${this.command(...args)} 2>&1`);
    if (code !== 0) throw new Error(`tmux on ${this.host}: ${oneLine(stdout, 300)}`);
    return stdout.split('\n').filter(Boolean);
  }

  /** A pane comes once for each session that has it, and last for Muster's own. */
  async panes(): Promise<Pane[]> {
    const format =
      '#{pane_pid} #{pane_id} #{window_id} #{session_id} #{pane_active} #{pane_dead} #{session_name}:#{window_index}.#{pane_index}';
    return (await this.run('list-panes', '-a', '-F', format))
      .map((line) => {
        const [pid, id = '', window = '', session = '', active, dead, ...name] = line.split(' ');
        return {
          pid: Number(pid),
          id,
          window,
          session,
          active: active === '1',
          dead: dead === '1',
          name: name.join(' '),
        };
      })
      .toSorted((a, b) => Number(a.name.startsWith(VIEW_PREFIX)) - Number(b.name.startsWith(VIEW_PREFIX)));
  }

  async clients(): Promise<TmuxClient[]> {
    return (
      await this.run('list-clients', '-F', '#{window_id} #{pane_id} #{client_flags} #{@muster} #{session_name}')
    ).map((line) => {
      const [window = '', pane = '', flags = '', note = '', ...session] = line.split(' ');
      return { window, pane, ownPane: flags.includes('active-pane'), note, session: session.join(' ') };
    });
  }
}
