// Bringing forward the terminal that a process runs in.
import fs from 'node:fs/promises';
import os from 'node:os';
import type { Outcome } from '../../../protocol/session.ts';
import { findProgram } from '../../base/program.ts';
import type { EditorWindow } from '../../runtime/windows.ts';
import type { Holder } from '../../history/liveness.ts';
import { localMachine } from '../../history/localMachine.ts';
import { lineages, type ProcessInfo } from '../../base/processes/processes.ts';
import { runProgram } from '../../base/processes/run.ts';
import { whereIs } from '../../sessions/whereabouts.ts';
import { poll, within } from '../../base/timing.ts';

const FOCUSED: Outcome = { outcome: 'focused' };
const ANSWER_MS = 5000;

/** Each selects the tab whose tty is its argument, and prints "found". */
const MAC_TERMINALS: [name: RegExp, script: string][] = [
  [
    /^Terminal$/,
    `on run argv
tell application "Terminal"
repeat with w in windows
repeat with t in tabs of w
if tty of t is item 1 of argv then
set selected of t to true
set index of w to 1
activate
return "found"
end if
end repeat
end repeat
end tell
end run`,
  ],
  [
    /^iTerm/,
    `on run argv
tell application id "com.googlecode.iterm2"
repeat with w in windows
repeat with t in tabs of w
repeat with s in sessions of t
if tty of s is item 1 of argv then
select w
select t
select s
activate
return "found"
end if
end repeat
end repeat
end repeat
end tell
end run`,
  ],
];

type Env = Record<string, string>;

export async function inEditor(
  lineage: Pick<ProcessInfo, 'pid'>[],
  windows: EditorWindow[],
): Promise<Outcome | undefined> {
  const pids = lineage.map(({ pid }) => pid);
  const answers = await Promise.all(
    windows.map((window) => within(ANSWER_MS, window.ask.revealTerminal(pids), 'no answer').catch(() => null)),
  );
  const found = answers.find(Boolean);
  if (!found) return undefined;
  return found.focused
    ? FOCUSED
    : {
        outcome: 'refused',
        reason: `It is in ${found.where}, and is now showing there. VS Code could not bring that window forward.`,
      };
}

async function onMac(lineage: ProcessInfo[], env: Env): Promise<Outcome | undefined> {
  const [, script] = MAC_TERMINALS.find(([name]) => lineage.some((process) => name.test(process.name))) ?? [];
  const tty = lineage[0]?.tty;
  if (process.platform !== 'darwin' || !script || !tty) return undefined;
  const result = await runProgram('/usr/bin/osascript', ['-e', script, tty], { env }).catch(() => undefined);
  return result?.stdout.trim() === 'found' ? FOCUSED : undefined;
}

/** A server with a socket of its own is named only in the TMUX variable of what it runs. Nothing else there is kept. */
async function tmuxSocket(pid: number): Promise<string[]> {
  const socket = /(?:^|\0)TMUX=([^\0]*),\d+,-?\d+\0/.exec(
    await fs.readFile(`/proc/${pid}/environ`, 'utf8').catch(() => ''),
  )?.[1];
  return socket ? ['-S', socket] : [];
}

/** Runs a tmux command, and gives its output as lines of words. */
async function askTmux(args: string[], env: Env): Promise<string[][]> {
  const { code, stdout } = await runProgram('tmux', args, { env, timeoutMs: ANSWER_MS });
  if (code !== 0) throw new Error('tmux failed');
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split(' '));
}

export const runsInTmux = (lineage: ProcessInfo[]): boolean => lineage.some(({ name }) => name.startsWith('tmux'));

/** Whether the terminal whose own process is `pid` is showing a process, directly or as the current pane of a tmux. */
export async function isShownIn(pid: number, lineage: ProcessInfo[], env: Env): Promise<boolean> {
  const has = (line: ProcessInfo[], wanted: number): boolean => line.some((process) => process.pid === wanted);
  if (!runsInTmux(lineage)) return has(lineage, pid);
  const args = [...(await tmuxSocket(lineage[0]!.pid)), 'list-clients', '-F', '#{client_pid} #{pane_pid}'];
  const clients = (await askTmux(args, env).catch(() => [])).filter(([, pane]) => has(lineage, Number(pane)));
  const outer = await lineages(
    localMachine().processes,
    clients.map(([client]) => Number(client)),
  );
  return [...outer.values()].some((line) => has(line, pid));
}

async function inTmux(
  lineage: ProcessInfo[],
  windows: EditorWindow[],
  asker: EditorWindow,
  env: Env,
): Promise<Outcome | undefined> {
  if (!runsInTmux(lineage)) return undefined;
  const socket = await tmuxSocket(lineage[0]!.pid);
  const tmux = (...args: string[]): Promise<string[][]> => askTmux([...socket, ...args], env);
  const panes = await tmux(
    'list-panes',
    '-a',
    '-F',
    '#{pane_pid} #{pane_id} #{session_id} #{session_name}:#{window_index}.#{pane_index}',
  );
  const [, pane, session, ...name] =
    panes.find(([pid]) => lineage.some((process) => process.pid === Number(pid))) ?? [];
  if (!pane) return undefined;
  await tmux('select-window', '-t', pane, ';', 'select-pane', '-t', pane);
  const clients = (
    await tmux('list-clients', '-F', '#{client_activity} #{session_id} #{client_pid} #{client_name}')
  ).toSorted(([a], [b]) => Number(b) - Number(a));
  const [, , pid, client] = clients.find(([, showing]) => showing === session) ?? clients[0] ?? [];
  if (!client) {
    const args = [...socket, 'attach', '-t', pane];
    const attach = async (): Promise<unknown> => {
      const { file } = await findProgram({ label: 'tmux', command: 'tmux' }, env);
      // With TMUX set, as in an editor that was started from tmux, it refuses to attach.
      await asker.ask.openTerminal({
        name: `tmux ${name.join(' ')}`,
        file,
        args,
        cwd: os.homedir(),
        env: { TMUX: '' },
      });
      return poll(ANSWER_MS, async () => (await tmux('list-clients')).length, 50);
    };
    const reason = `It is in tmux pane ${name.join(' ')}, which no terminal is showing. Run: tmux ${args.join(' ')}`;
    return asker.setup?.context.trusted && (await attach().catch(() => false))
      ? FOCUSED
      : { outcome: 'refused', reason };
  }
  await tmux('switch-client', '-c', client, '-t', pane);
  const outer = (await lineages(localMachine().processes, [Number(pid)])).get(Number(pid)) ?? [];
  return (
    (await inEditor(outer, windows)) ??
    (await onMac(outer, env)) ?? { ...FOCUSED, reason: `tmux now shows it on ${client}.` }
  );
}

/** Claims success only where something confirmed it, and otherwise says exactly where the process is. */
export async function reveal(holder: Holder, windows: EditorWindow[], asker: EditorWindow, env: Env): Promise<Outcome> {
  const { lineage } = holder;
  const outcome =
    (await inTmux(lineage, windows, asker, env).catch(() => undefined)) ??
    (await inEditor(lineage, windows)) ??
    (await onMac(lineage, env));
  return (
    outcome ?? { outcome: 'refused', reason: `It is running in ${whereIs(holder)}, which Muster cannot bring forward.` }
  );
}
