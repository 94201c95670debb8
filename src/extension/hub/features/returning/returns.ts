import fs from 'node:fs';
import { serial } from '../../../protocol/async.ts';
import type { Manner } from '../../../protocol/hub.ts';
import type { Outcome, Verb } from '../../../protocol/session.ts';
import { messageOf } from '../../../protocol/text.ts';
import type { DaemonTerminals } from '../../agents/contract.ts';
import type { Peer } from '../../runtime/windows.ts';
import type { Holder } from '../../history/liveness.ts';
import type { ProcessInfo } from '../../base/processes/processes.ts';
import type { Services } from '../../app/wiring.ts';
import { refOf, titleOf } from '../../sessions/entry.ts';
import type { Caller } from '../../sessions/trust.ts';
import { poll } from '../../base/timing.ts';
import { decide, type Situation, type Step, SUSPENDED } from './decide.ts';
import { reveal } from './reveal.ts';

const EXIT_MS = 8000;
const queues = new Map<string, ReturnType<typeof serial>>();

/** The situation on the evidence of this moment. */
async function look(
  { list, places, rows, conversations }: Services,
  key: string,
  verb: Verb,
): Promise<{ situation: Situation; holder?: Holder }> {
  const ref = refOf(list.get(key));
  if (ref && places.has(ref.place) && !list.get(key).host)
    await places.reader.exists(ref).then(() => places.freshEvidence(list.get(key)));
  const entry = list.get(key);
  const { process, activity, owner } = rows.facts(entry);
  const [holder] = rows.observations(entry).holders;
  const { status, turns, joined } = conversations.of(key);
  const ours = status.tasks.length
    ? 'a background task is running'
    : turns.waiting.some(({ held }) => !held)
      ? 'prompts are queued'
      : undefined;
  const situation: Situation = {
    verb,
    process: process.value,
    activity: activity.value,
    holder: owner === 'muster' ? owner : holder?.kind,
    joined,
    shared: holder?.shared,
    occupied: owner === 'muster' ? ours : holder?.occupied,
    suspended: holder?.lineage[0]?.suspended,
    evidence: process.note ?? '',
    host: entry.host,
    subagent: !!entry.summary?.parentId,
    blank: !entry.summary,
  };
  return { situation, holder };
}

class Declined extends Error {}

async function confirmEnd({ list }: Services, key: string, peer: Peer): Promise<void> {
  if (!(await peer.ask.confirmEndTerminal(titleOf(list.get(key))))) throw new Declined('Its terminal was left open.');
}

/** Without taking the terminal as the hub's own, and without waiting for one that takes no output. */
function writeToTerminal(tty: string, text: string): void {
  const { O_WRONLY, O_NOCTTY, O_NONBLOCK } = fs.constants;
  const file = fs.openSync(tty, O_WRONLY | O_NOCTTY | O_NONBLOCK);
  try {
    fs.writeSync(file, text);
  } finally {
    fs.closeSync(file);
  }
}

/** Asks the process that was `seen` to end, if it is `now` still the one, and its conversation still idle. Never SIGKILL. */
function terminate(
  services: Services,
  key: string,
  situation: Situation,
  seen: ProcessInfo[],
  now: ProcessInfo[] = [],
): number {
  if (process.platform === 'win32')
    throw new Error('Windows cannot ask a process to end in good order. Close it in its terminal.');
  const [[before], [current]] = [seen, now];
  if (!current || current.pid !== before?.pid || current.start !== before.start || 'refusal' in decide(situation))
    throw new Error('The session changed just now, so it was not closed.');
  // Before the signal, since afterwards the shell sets modes of its own.
  const { terminalReset } = services.agents.get(services.list.get(key).agent);
  if (terminalReset && current.tty) writeToTerminal(current.tty, terminalReset);
  process.kill(current.pid, 'SIGTERM');
  return current.pid;
}

/** The daemon itself is never stopped. It lets go of a conversation that has no client. */
async function endClient(services: Services, key: string, peer: Peer): Promise<Outcome> {
  const terminals = (): Promise<DaemonTerminals> => services.daemons.terminalsOf(services.list.get(key));
  const { certain, none } = await terminals();
  if (certain?.[0]?.suspended) throw new Error(SUSPENDED);
  if (certain) {
    await confirmEnd(services, key, peer);
    terminate(services, key, (await look(services, key, 'close')).situation, certain, (await terminals()).certain);
  } else if (!none) {
    throw new Error(
      "Muster cannot tell which terminal shows this conversation, if any does. Close it there, and the agent's daemon lets go about a minute later.",
    );
  }
  await services.conversations.of(key).release();
  return { outcome: 'closed', reason: "The agent's daemon lets go of it in about a minute." };
}

async function signal(services: Services, key: string, peer: Peer, seen: Holder): Promise<void> {
  if (seen.kind === 'terminal') await confirmEnd(services, key, peer);
  const { situation, holder } = await look(services, key, 'close');
  const pid = terminate(services, key, situation, seen.lineage, holder?.lineage);
  const gone = await poll(
    EXIT_MS,
    () => services.places.freshEvidence(services.list.get(key)).then(({ holders, doubt }) => !holders.length && !doubt),
    50,
  );
  if (!gone) throw new Error(`Process ${pid} was asked to end, and is still running.`);
}

async function take(
  step: Step,
  services: Services,
  key: string,
  peer: Peer,
  caller: Caller,
  holder: Holder | undefined,
): Promise<Outcome> {
  const { conversations, launcher, daemons, list, windows } = services;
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
    const held = services.places.evidence(list.get(key)).holders.find(({ kind }) => kind === 'daemon');
    const lineage = held && (await daemons.terminalsOf(list.get(key))).certain;
    const outcome =
      lineage && (await reveal({ ...held, kind: 'terminal', lineage }, [...windows], peer, caller.context.env));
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
      return reveal(holder!, [...windows], peer, caller.context.env);
    case 'resume':
      return conversation.ensureRunning(caller).then(resumed);
    case 'join':
      return join();
    case 'revealOrJoin':
      return (await revealClient()) ?? join();
    case 'endClient':
      return endClient(services, key, peer);
    case 'resumeInTerminal': {
      const revealed = await revealClient();
      if (revealed) return revealed;
      await launcher.launchInTerminal(key, caller, peer.ask);
      return { outcome: 'resumed', reason: 'Resumed in a terminal, which shows its permission mode.' };
    }
    case 'release':
      await conversation.release();
      return { outcome: 'closed' };
    case 'signal':
      await signal(services, key, peer, holder!);
      return { outcome: 'closed' };
  }
}

/** Carries out a verb. Requests for one session take turns, so that each decides on what the one before it left. */
export function go(services: Services, peer: Peer, key: string, verb: Verb, manner?: Manner): Promise<Outcome> {
  if (!queues.has(key)) queues.set(key, serial());
  const caller = peer.caller(manner);
  return queues.get(key)!(async (): Promise<Outcome> => {
    const { situation, holder } = await look(services, key, verb);
    const decision = decide(situation);
    if ('refusal' in decision) return { outcome: 'refused', reason: decision.refusal };
    // Nothing is closed for a resume that would then be refused.
    if (decision.steps.length > 1 && verb !== 'close')
      await services.launcher.preflight(services.list.get(key), caller, verb === 'terminal');
    let outcome: Outcome = { outcome: 'refused' };
    for (const step of decision.steps) outcome = await take(step, services, key, peer, caller, holder);
    return outcome;
  }).catch((error: unknown) => ({
    outcome: 'refused',
    reason: messageOf(error),
    declined: error instanceof Declined || undefined,
  }));
}
