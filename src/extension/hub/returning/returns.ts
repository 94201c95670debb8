import { serial } from '../../protocol/async.ts';
import type { Manner } from '../../protocol/hub.ts';
import type { Outcome, Verb } from '../../protocol/session.ts';
import { messageOf } from '../../protocol/text.ts';
import type { Peer } from '../peer.ts';
import type { Holder } from '../processes/liveness.ts';
import type { Services } from '../services.ts';
import { refOf } from '../sessions/entry.ts';
import type { Caller } from '../sessions/trust.ts';
import { poll } from '../timing.ts';
import { decide, type Situation, type Step } from './decide.ts';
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
  const { status, turns } = conversations.of(key);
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
    shared: holder?.shared,
    occupied: owner === 'muster' ? ours : holder?.occupied,
    evidence: process.note ?? '',
    host: entry.host,
    subagent: !!entry.summary?.parentId,
    blank: !entry.summary,
  };
  return { situation, holder };
}

/** Asks a process to end, having just seen the same process on the same idle conversation. Never SIGKILL. */
async function signal(services: Services, key: string, seen: Holder): Promise<void> {
  if (process.platform === 'win32')
    throw new Error('Windows cannot ask a process to end in good order. Close it in its terminal.');
  const { situation, holder } = await look(services, key, 'close');
  const [before, now] = [seen.lineage[0], holder?.lineage[0]];
  if (!now || now.pid !== before?.pid || now.start !== before.start || 'refusal' in decide(situation))
    throw new Error('The session changed just now, so it was not closed.');
  process.kill(now.pid, 'SIGTERM');
  // A terminal that runs nothing but the agent would report its end as a failure.
  for (const window of services.windows) window.ask.closeTerminal(now.pid).catch(() => {});
  const gone = await poll(
    EXIT_MS,
    () => services.places.freshEvidence(services.list.get(key)).then(({ holders, doubt }) => !holders.length && !doubt),
    50,
  );
  if (!gone) throw new Error(`Process ${now.pid} was asked to end, and is still running.`);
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
  switch (step) {
    case 'showTab':
      return { outcome: 'focused', inMuster: true };
    case 'reveal':
      return reveal(holder!, [...windows], peer, caller.context.env);
    case 'resume':
      return conversation.ensureRunning(caller).then(resumed);
    case 'join':
      return daemons.takeUp(list.get(key), caller).then(resumed);
    case 'resumeInTerminal':
      await launcher.launchInTerminal(key, caller, peer.ask, { ...list.get(key).chosen, ...conversation.inForce });
      return { outcome: 'resumed', reason: 'Resumed in a terminal, which shows its permission mode.' };
    case 'release':
      await conversation.release();
      return { outcome: 'closed' };
    case 'signal':
      await signal(services, key, holder!);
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
    if (decision.steps.length > 1 || decision.steps[0] === 'join')
      await services.launcher.preflight(services.list.get(key), caller, verb === 'terminal');
    let outcome: Outcome = { outcome: 'refused' };
    for (const step of decision.steps) outcome = await take(step, services, key, peer, caller, holder);
    return outcome;
  }).catch((error: unknown) => ({ outcome: 'refused', reason: messageOf(error) }));
}
