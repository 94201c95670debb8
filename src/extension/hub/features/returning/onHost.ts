// The way back into a session on another machine: a terminal on its tmux pane, through the person's own ssh.
import { hash, randomBytes } from 'node:crypto';
import os from 'node:os';
import type { Outcome } from '../../../protocol/session.ts';
import { oneLine } from '../../../protocol/text.ts';
import { areOneProcess } from '../../base/processes/processes.ts';
import { poll } from '../../base/timing.ts';
import type { Holder } from '../../history/liveness.ts';
import { quoted, sshCommand } from '../../history/ssh/ssh.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import { type Entry, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import { type Caller, requireTrustedWindow } from '../../sessions/trust.ts';
import { whereIs } from '../../sessions/whereabouts.ts';
import { HostTmux, type Pane, type TmuxClient, VIEW_PREFIX } from './hostTmux.ts';
import { inEditor, runsInTmux } from './reveal.ts';

const ATTACH_MS = 20_000;
/** The agent may first ask about the folder, which takes as long as the person does. */
const START_MS = 55_000;
const POLL_MS = 200;

interface Needs {
  list: SessionList;
  places: Places;
  launcher: Launcher;
  windows: Windows;
}

/** Begins the note on a session that a terminal of this machine has opened for a pane. The terminal's pid follows. */
const noteFor = ({ id }: Pane): string => `${hash('md5', os.hostname()).slice(0, 8)}${id}/`;

const shows = (client: TmuxClient, pane: Pane): boolean =>
  client.window === pane.window && (client.ownPane || client.pane === pane.id);

/** The command that makes a terminal a client of a pane, and what waits for that client and notes the terminal's pid. */
async function viewOf(
  tmux: HostTmux,
  pane: Pane,
  host: string,
): Promise<{ command: string; arrived(pid: number): Promise<void> }> {
  const view = VIEW_PREFIX + randomBytes(4).toString('hex');
  // All clients of a window share its current pane, unless one asks for its own.
  const wouldMove = !pane.active && (await tmux.clients()).some((client) => client.window === pane.window);
  const steps = [
    ['new-session', '-t', pane.session, '-s', view, ...(wouldMove ? ['-f', 'active-pane'] : [])],
    ['set-option', '-t', view, 'destroy-unattached', 'on'],
    ['select-window', '-t', `${view}:${pane.window}`],
    ['select-pane', '-t', pane.id],
  ];
  const isThere = async (): Promise<boolean> =>
    (await tmux.clients()).some((client) => client.session === view && shows(client, pane));
  return {
    command: tmux.command(...steps.flatMap((step, index) => (index ? [';', ...step] : step))),
    async arrived(pid) {
      if (!(await poll(ATTACH_MS, isThere, POLL_MS)))
        throw new Error(
          `It is in tmux pane ${pane.name} on ${host}, and the terminal did not get there. Run: ssh -t ${host} tmux attach -t ${pane.id}`,
        );
      await tmux.run('set-option', '-t', view, '@muster', noteFor(pane) + pid);
    },
  };
}

/** Opens a terminal on a pane, and returns its pid once tmux has it there. */
async function attach(
  tmux: HostTmux,
  pane: Pane,
  entry: Entry,
  window: EditorWindow,
  { context }: Caller,
): Promise<number> {
  const { command, arrived } = await viewOf(tmux, pane, entry.host!);
  const pid = await window.ask.openTerminal({
    ...(await sshCommand(entry.host!, context.env, 'terminal', command)),
    name: `${entry.host}: ${titleOf(entry)}`,
    cwd: os.homedir(),
    env: {},
  });
  try {
    await arrived(pid);
    return pid;
  } catch (error) {
    await window.ask.closeTerminal(pid).catch(() => {});
    throw error;
  }
}

/** Brings forward the terminal that Muster opened for a pane earlier, if there is one, and puts it on that pane. */
async function revealAgain(tmux: HostTmux, pane: Pane, host: string, windows: Windows): Promise<Outcome | undefined> {
  const clients = await tmux.clients();
  const own = clients.find(({ note }) => note.startsWith(noteFor(pane)));
  const wouldMove = !pane.active && clients.some((client) => client !== own && client.window === pane.window);
  if (!own) return undefined;
  const pid = Number(own.note.slice(noteFor(pane).length));
  if (own.ownPane || wouldMove) {
    // Only a client itself can choose its own pane, so a new client takes its place in the same terminal.
    const { command, arrived } = await viewOf(tmux, pane, host);
    await tmux.run('detach-client', '-s', own.session, '-E', command);
    await arrived(pid);
  } else await tmux.run('select-window', '-t', `${own.session}:${pane.window}`, ';', 'select-pane', '-t', pane.id);
  return inEditor([{ pid }], windows.all());
}

export async function returnToHost(
  { places, windows }: Needs,
  entry: Entry,
  holder: Holder,
  window: EditorWindow,
  caller: Caller,
): Promise<Outcome> {
  const { lineage } = holder;
  const tmux = runsInTmux(lineage) ? await HostTmux.of(places.reader, entry.host!, lineage[0]!.pid) : undefined;
  const pane = (await tmux?.panes())?.find(({ pid }) => lineage.some((process) => process.pid === pid));
  if (!tmux || !pane)
    return {
      outcome: 'refused',
      reason: `It is running on ${entry.host}, in ${whereIs(holder)}. Muster can reach it only in tmux.`,
    };
  const revealed = await revealAgain(tmux, pane, entry.host!, windows);
  if (revealed) return revealed;
  requireTrustedWindow(caller);
  const pid = await attach(tmux, pane, entry, window, caller);
  const [now] = (await places.freshEvidence(entry)).holders[0]?.lineage ?? [];
  if (areOneProcess(now, lineage[0])) return { outcome: 'focused' };
  await window.ask.closeTerminal(pid).catch(() => {});
  return { outcome: 'refused', reason: 'The session left its pane just now, so that terminal was closed again.' };
}

/** Only the person's own login shell knows where their agent is, and which variables it needs. */
const inLoginShell = (folder: string, command: string[]): string[] => [
  'sh',
  '-c',
  'cd "$0" && exec "${SHELL:-sh}" -l -i -c "$1"',
  folder,
  `exec ${command.map(quoted).join(' ')}`,
];

export function resumeOnHost(
  { list, places, launcher }: Needs,
  key: string,
  window: EditorWindow,
  caller: Caller,
): Promise<Outcome> {
  return launcher.launchOnHost(key, async (command) => {
    const entry = list.get(key);
    const { host = '', workdir, agent, nativeId } = entry;
    const tmux = await HostTmux.of(places.reader, host);
    if ((await places.reader.runOnHost(host, `test -d ${quoted(workdir)}`)).code !== 0)
      throw new Error(`The folder ${workdir} does not exist on ${host}.`);
    // tmux refuses a second session of this name, whichever machine asks for it.
    const name = `muster-${agent}-${nativeId}`;
    // A resume that lost its connection leaves that name taken, by a pane whose agent has since ended.
    for (const left of await tmux.panes().catch(() => []))
      if (left.dead && left.name.startsWith(`${name}:`)) await tmux.run('kill-pane', '-t', left.id);
    // tmux takes a ";" at the end of a word for the end of a command.
    const program = inLoginShell(`${workdir}/.`, command);
    const [id] = await tmux.run(
      'new-session',
      '-d',
      '-P',
      '-F',
      '#{pane_id}',
      '-s',
      name,
      ...program,
      ';',
      'set-option',
      '-w',
      '-t',
      name,
      'remain-on-exit',
      'on',
    );
    const paneNow = async (): Promise<Pane | undefined> => (await tmux.panes()).find((pane) => pane.id === id);
    let terminal: number | undefined;
    try {
      terminal = await attach(tmux, (await paneNow())!, entry, window, caller);
      const seen = await poll(
        START_MS,
        async () => {
          const [pane, { holders }] = await Promise.all([paneNow(), places.freshEvidence(entry)]);
          return !pane || pane.dead
            ? 'ended'
            : holders.some(({ lineage }) => lineage.some(({ pid }) => pid === pane.pid)) && 'holds';
        },
        POLL_MS,
      );
      if (seen === 'ended') {
        const said = (await tmux.run('capture-pane', '-p', '-J', '-S', '-50', '-t', id!)).filter(
          (line) => line.trim() && !line.startsWith('Pane is dead'),
        );
        throw new Error(
          `The agent ended on ${host} before it opened this session. ${oneLine(said.slice(-2).join(' '), 300)}`.trim(),
        );
      }
      if (!seen) throw new Error(`The agent did not open this session on ${host} within a minute, so it was ended.`);
    } catch (error) {
      await tmux.run('kill-pane', '-t', id!).catch(() => {});
      if (terminal) await window.ask.closeTerminal(terminal).catch(() => {});
      throw error;
    }
    // The name is freed, since the pane may go on to another conversation.
    const lasting = `${agent}-${id!.slice(1)}`;
    await tmux
      .run('set-option', '-w', '-u', '-t', id!, 'remain-on-exit', ';', 'rename-session', '-t', `=${name}`, lasting)
      .catch(() => {});
    return { outcome: 'resumed', reason: `Resumed on ${host}, in tmux.` };
  });
}
