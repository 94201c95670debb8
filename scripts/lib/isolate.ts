import { spawnSync } from 'node:child_process';
import os from 'node:os';
import path from 'node:path';
import { onPath } from './programs.ts';

const NAMESPACES = ['--net', '--pid', '--fork', '--kill-child', '--mount-proc'];

/** Nothing of the caller's environment reaches a test, but for where to find programs. */
export function cleanEnvironment(node: string, extra: Record<string, string | undefined>): NodeJS.ProcessEnv {
  const system =
    process.platform === 'win32'
      ? [process.env.PATH]
      : ['/usr/bin', '/bin', '/usr/sbin', '/sbin', '/usr/local/bin', '/opt/homebrew/bin'];
  return {
    PATH: [path.dirname(node), ...system].join(path.delimiter),
    HOME: os.tmpdir(),
    LANG: 'C.UTF-8',
    SystemRoot: process.env.SystemRoot,
    ...extra,
  };
}

/** Where it can, runs a command with no network but loopback, and with no process left when it ends. */
export function isolated(command: string[]): string[] {
  const [unshare, ip] = [onPath('unshare'), onPath('ip', '/usr/sbin/ip')];
  if (!unshare || !ip || spawnSync(unshare, [...NAMESPACES, ip, 'link', 'set', 'lo', 'up']).status !== 0)
    return command;
  // The shell stays as process 1, where it collects orphans.
  return [unshare, ...NAMESPACES, 'sh', '-c', '"$0" link set lo up && "$@"; exit $?', ip, ...command];
}

/** What a desktop program needs in order to open a window. */
export function displayEnvironment(): NodeJS.ProcessEnv {
  const {
    DISPLAY,
    WAYLAND_DISPLAY,
    XDG_RUNTIME_DIR = '',
    XAUTHORITY = path.join(os.homedir(), '.Xauthority'),
  } = process.env;
  return Object.fromEntries(
    Object.entries({
      DISPLAY,
      XAUTHORITY,
      WAYLAND_DISPLAY: WAYLAND_DISPLAY && path.resolve(XDG_RUNTIME_DIR, WAYLAND_DISPLAY),
    }).filter(([, value]) => value),
  );
}
