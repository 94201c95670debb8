// How Muster runs the person's own ssh.
import { findProgram } from '../../base/program.ts';

/** What any connection of Muster's needs, whatever the person's configuration says. */
const ALWAYS = [
  'RemoteCommand=none',
  // The person's own sessions must not come to share a connection that ends with the hub or with a terminal.
  'ControlMaster=no',
  'LogLevel=ERROR',
  // The next three came with OpenSSH 8.7. This replaces the person's own list, so it has to cover that too.
  'IgnoreUnknown=*',
  'StdinNull=no',
  'ForkAfterAuthentication=no',
  'SessionType=default',
];
const UNATTENDED = [
  'BatchMode=yes',
  'ForwardAgent=no',
  'ForwardX11=no',
  'ClearAllForwardings=yes',
  'PermitLocalCommand=no',
  'ConnectTimeout=15',
  'ServerAliveInterval=20',
  'Compression=yes',
];

/** One word of a POSIX shell, whatever it holds. */
export const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''").replaceAll('\0', '')}'`;

/** The program and the arguments that run `command` on a host: in a terminal, or with nobody there to ask. */
export async function sshCommand(
  host: string,
  env: Record<string, string>,
  how: 'terminal' | 'unattended',
  command: string,
): Promise<{ file: string; args: string[] }> {
  // A ProxyCommand puts the name into a shell command.
  if (!/^\w[\w.@:%+/[\]-]*$/.test(host))
    throw new Error(
      `"${host}" is not a host name. Give options in your SSH configuration, and only the name to Muster.`,
    );
  const { file } = await findProgram({ label: 'OpenSSH', command: 'ssh' }, env);
  const options = how === 'terminal' ? ALWAYS : [...UNATTENDED, ...ALWAYS];
  return {
    file,
    args: [how === 'terminal' ? '-t' : '-T', ...options.flatMap((option) => ['-o', option]), '--', host, command],
  };
}
