import fs from 'node:fs';
import type { Outcome, Verb } from '../../../protocol/session.ts';
import type { DaemonTerminals } from '../../agents/contract.ts';
import type { Agents } from '../../agents/index.ts';
import { areOneProcess, type ProcessInfo } from '../../base/processes/processes.ts';
import { poll } from '../../base/timing.ts';
import type { Holder } from '../../history/liveness.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { Daemons } from '../../runtime/daemons.ts';
import type { Launcher } from '../../runtime/launcher.ts';
import type { State, States } from '../../runtime/states.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import { type Caller, requireTrustedWindow } from '../../sessions/trust.ts';
import type { IntentContext } from '../feature.ts';
import { decide, type Situation, type Step, SUSPENDED } from './decide.ts';
import { resumeOnHost, returnToHost } from './onHost.ts';
import { reveal } from './reveal.ts';

const EXIT_MS = 8000;

export interface ReturnNeeds {
  list: SessionList;
  places: Places;
  agents: Agents;
  states: States;
  conversations: Conversations;
  launcher: Launcher;
  daemons: Daemons;
  windows: Windows;
}

export function situationOf(
  { conversations }: ReturnNeeds,
  { entry, process, activity, owner, holders: [holder] }: State,
  verb: Verb,
): Situation {
  const own = conversations.peek(entry.key);
  return {
    verb,
    process: process.value,
    activity: activity.value,
    holder: owner === 'muster' ? owner : holder?.kind,
    joined: own?.process.role?.is === 'client',
    shared: holder?.shared,
    occupied:
      owner === 'muster' ? (own?.status.tasks.length ? 'a background task is running' : undefined) : holder?.occupied,
    suspended: holder?.lineage[0]?.suspended,
    evidence: process.note ?? '',
    host: entry.host,
    subagent: !!entry.summary?.parentId,
    blank: !entry.summary,
  };
}

/** The situation on the evidence of this moment. */
async function look(needs: ReturnNeeds, key: string, verb: Verb): Promise<{ situation: Situation; holder?: Holder }> {
  const { list, places, states, conversations } = needs;
  // Wait for a close that is under way, so that the decision is made on the stopped session.
  if (conversations.peek(key)?.process.state === 'stopping' && conversations.of(key).runByMuster)
    await conversations.of(key).close();
  const ref = places.ref(key);
  if (ref && !list.get(key).host) await places.reader.exists(ref);
  if (ref) await places.freshEvidence(list.get(key));
  const state = states.require(key, verb);
  return { situation: situationOf(needs, state, verb), holder: state.holders[0] };
}

export class Declined extends Error {}

async function confirmEnd({ list }: ReturnNeeds, key: string, window: EditorWindow): Promise<void> {
  if (!(await window.ask.confirmEndTerminal(titleOf(list.get(key))))) throw new Declined('Its terminal was left open.');
}

/**
 * Writes to a terminal without making it the hub's controlling terminal, and without blocking if it takes no output.
 */
function writeToTerminal(tty: string, text: string): void {
  const { O_WRONLY, O_NOCTTY, O_NONBLOCK } = fs.constants;
  const file = fs.openSync(tty, O_WRONLY | O_NOCTTY | O_NONBLOCK);
  try {
    fs.writeSync(file, text);
  } finally {
    fs.closeSync(file);
  }
}

/**
 * Sends SIGTERM, never SIGKILL, to the process `seen` earlier. Throws unless it is the same one `now`, and still idle.
 */
function terminate(
  needs: ReturnNeeds,
  key: string,
  situation: Situation,
  seen: ProcessInfo[],
  now: ProcessInfo[] = [],
): number {
  if (process.platform === 'win32')
    throw new Error('Windows cannot ask a process to end in good order. Close it in its terminal.');
  const [[before], [current]] = [seen, now];
  if (!current || !areOneProcess(current, before) || 'refusal' in decide(situation))
    throw new Error('The session changed just now, so it was not closed.');
  // Reset the terminal before the signal, because afterwards the shell sets terminal modes of its own.
  const { terminalReset } = needs.agents.find(needs.list.get(key).agent) ?? {};
  if (terminalReset && current.tty) writeToTerminal(current.tty, terminalReset);
  process.kill(current.pid, 'SIGTERM');
  return current.pid;
}

/** The daemon itself is never stopped. It lets go of a conversation that has no client. */
async function endClient(needs: ReturnNeeds, key: string, window: EditorWindow): Promise<Outcome> {
  const terminals = (): Promise<DaemonTerminals> => needs.daemons.terminalsOf(needs.list.get(key));
  const { certain, none } = await terminals();
  if (certain?.[0]?.suspended) throw new Error(SUSPENDED);
  if (certain) {
    await confirmEnd(needs, key, window);
    terminate(needs, key, (await look(needs, key, 'close')).situation, certain, (await terminals()).certain);
  } else if (!none) {
    throw new Error(
      "Muster cannot tell which terminal shows this session, if any does. Close it there, and the agent's daemon lets go about a minute later.",
    );
  }
  await needs.conversations.of(key).release();
  return { outcome: 'closed', reason: "The agent's daemon lets go of it in about a minute." };
}

async function signal(needs: ReturnNeeds, key: string, window: EditorWindow, seen: Holder): Promise<void> {
  if (seen.kind === 'terminal') await confirmEnd(needs, key, window);
  const { situation, holder } = await look(needs, key, 'close');
  const pid = terminate(needs, key, situation, seen.lineage, holder?.lineage);
  const gone = await poll(
    EXIT_MS,
    () => needs.places.freshEvidence(needs.list.get(key)).then(({ holders, doubt }) => !holders.length && !doubt),
    50,
  );
  if (!gone) throw new Error(`Process ${pid} was asked to end, and is still running.`);
}

async function take(
  step: Step,
  needs: ReturnNeeds,
  key: string,
  window: EditorWindow,
  caller: Caller,
  holder: Holder | undefined,
): Promise<Outcome> {
  const { conversations, launcher, daemons, list, windows } = needs;
  const conversation = conversations.of(key);
  const resumed = (): Outcome => {
    const modes = conversation.status.controls.filter(({ id }) => id === 'mode' || id === 'approval');
    const labels = modes.flatMap(
      ({ value, options }) => options.find((option) => option.value === value)?.label ?? value ?? [],
    );
    return {
      outcome: 'resumed',
      inMuster: true,
      reason: labels.length ? `Resumed in permission mode ${labels.join(', ')}.` : undefined,
    };
  };
  const revealClient = async (): Promise<Outcome | undefined> => {
    const held = needs.places.evidence(list.get(key)).holders.find(({ kind }) => kind === 'daemon');
    const lineage = held && (await daemons.terminalsOf(list.get(key))).certain;
    const outcome =
      lineage && (await reveal({ ...held, kind: 'terminal', lineage }, windows.all(), window, caller.context.env));
    return outcome?.outcome === 'focused' ? outcome : undefined;
  };
  const join = async (): Promise<Outcome> => {
    await launcher.preflight(list.get(key), caller);
    return daemons.takeUp(list.get(key), caller).then(resumed);
  };
  switch (step) {
    case 'showTab':
      return { outcome: 'focused', inMuster: true };
    case 'reveal':
      return reveal(holder!, windows.all(), window, caller.context.env);
    case 'resume':
      return conversation.ensureRunning(caller).then(resumed);
    case 'join':
      return join();
    case 'revealOrJoin':
      return (await revealClient()) ?? join();
    case 'endClient':
      return endClient(needs, key, window);
    case 'resumeInTerminal': {
      const revealed = await revealClient();
      if (revealed) return revealed;
      await launcher.launchInTerminal(key, caller, window.ask);
      return { outcome: 'resumed', reason: 'Resumed in a terminal, which shows its permission mode.' };
    }
    case 'attach':
      return returnToHost(needs, list.get(key), holder!, window, caller);
    case 'resumeOnHost': {
      const { host = '', workdir } = list.get(key);
      requireTrustedWindow(caller);
      if (!(await caller.dialogs?.confirmResumeOnHost(titleOf(list.get(key)), host, workdir)))
        throw new Declined('Nothing was started.');
      return resumeOnHost(needs, key, window, caller);
    }
    case 'release':
      await conversation.close();
      return { outcome: 'closed' };
    case 'signal':
      await signal(needs, key, window, holder!);
      return { outcome: 'closed' };
  }
}

/** Carries out a verb, on fresh evidence. */
export async function go(needs: ReturnNeeds, { key, window, caller }: IntentContext, verb: Verb): Promise<Outcome> {
  const { situation, holder } = await look(needs, key, verb);
  const decision = decide(situation);
  const { suspect } = needs.places.evidence(needs.list.get(key));
  if (verb === 'return' && situation.process === 'unknown' && suspect?.kind === 'terminal') {
    const { outcome } = await reveal(suspect, needs.windows.all(), window, caller.context.env);
    // Its terminal is the best place to look, and yet nothing confirms that the conversation is still there.
    if (outcome === 'focused')
      return { outcome: 'refused', declined: true, reason: `Its terminal is in front. ${situation.evidence}` };
  }
  if ('refusal' in decision) return { outcome: 'refused', reason: decision.refusal };
  // Nothing is closed for a resume that would then be refused.
  if (decision.steps.length > 1 && verb !== 'close') await needs.launcher.preflight(needs.list.get(key), caller);
  let outcome: Outcome = { outcome: 'refused' };
  for (const step of decision.steps) outcome = await take(step, needs, key, window, caller, holder);
  return outcome;
}
