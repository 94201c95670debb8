// What cannot be done with a session, and why. Menus, pages, the API and the hub's own checks all read this.
import type { Action, AgentInfo, Refusal } from '../../protocol/session.ts';
import type { Entry } from '../sessions/entry.ts';
import type { Facts } from '../sessions/facts.ts';

const NOT_RUNNING: Refusal = { actions: ['close', 'stop', 'endProcess'], reason: 'It is not running.' };

export interface ActionInputs extends Pick<Facts, 'process' | 'owner'> {
  entry: Entry;
  lacks: AgentInfo['lacks'];
  /** Muster watches the agent's folder that holds this session, and so can see which processes run it. */
  watched: boolean;
  /** The state of the process in which Muster runs the session. Absent if Muster does not run it. */
  own?: { hung: boolean; isChild: boolean };
}

/** Why Muster can never run a session itself, if it cannot. */
export function cannotRun({ host, summary }: Pick<Entry, 'host' | 'summary'>): string | undefined {
  if (host) return `This session is on ${host}, and takes its prompts in a terminal there.`;
  return summary?.parentId ? 'This is a subagent. It takes its prompts from the session that started it.' : undefined;
}

function cannotPrompt({ entry, lacks, owner, process }: ActionInputs): string | undefined {
  if (lacks.resume && entry.summary && process.value === 'stopped')
    return `${lacks.resume} Hand this one off, or start a new session.`;
  if (owner === 'other') return `${process.note}. Muster follows it here, and leaves the writing to that process.`;
  if (process.value === 'unknown') return `Muster cannot tell whether it is safe to write here. ${process.note}`;
  return process.value === 'unavailable' ? process.note : undefined;
}

/** The first refusal that names an action is the one that counts. */
export function refusalsOf(inputs: ActionInputs): Refusal[] {
  const { entry, process, lacks, watched, own } = inputs;
  const refusals: Refusal[] = [];
  const refuse = (actions: Action[], reason: string | false | undefined, offered?: true): void =>
    void (reason && refusals.push(offered ? { actions, reason, offered } : { actions, reason }));
  const running = process.value === 'running' || process.value === 'launching';
  const never = cannotRun(entry);

  refuse(['prompt', 'fork', 'terminal', 'muster', 'close', 'stop', 'endProcess'], never);
  refuse(['startWork'], entry.host && never);
  refuse(['host'], entry.host ? entry.summary?.parentId && never : 'It is on this machine.');
  refuse(['remove'], running && 'This session is running. Close it first.');
  refuse(
    ['remove'],
    process.value === 'unknown' &&
      watched &&
      !entry.host &&
      `Muster cannot tell whether this session is running. ${process.note}`,
    true,
  );
  if (never) return refusals;

  refuse(['prompt'], cannotPrompt(inputs));
  refuse(['fork', 'terminal'], !entry.nativeId && 'There is no conversation yet. Send a prompt first.');
  refuse(['fork'], entry.missing && 'The agent has deleted its transcript.');
  refuse(['fork'], lacks.fork, true);
  refuse(['terminal'], lacks.terminal, true);
  if (process.value === 'stopped') return [...refusals, NOT_RUNNING];
  refuse(['stop', 'endProcess'], !own && 'Muster is not running it.');
  refuse(['endProcess'], own && !own.isChild && "It runs in the agent's daemon, which Muster did not start.");
  refuse(['endProcess'], own && !own.hung && 'The agent is responding. Interrupt or close it instead.');
  return refusals;
}
