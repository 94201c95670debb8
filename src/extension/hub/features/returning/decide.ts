// What to do about a session's process. One pure function, so that every input can be tested.
import type { Activity, ProcessState, Verb } from '../../../protocol/session.ts';
import type { Holder } from '../../history/liveness.ts';

export interface Situation {
  verb: Verb;
  process: ProcessState;
  activity: Activity;
  /** Who runs the conversation, if anyone does. */
  holder?: 'muster' | Holder['kind'];
  /** The agent's daemon runs the conversation, and Muster is one of its clients. */
  joined?: boolean;
  /** The process holds other conversations too. */
  shared?: boolean;
  /** It is stopped by a signal, as by Ctrl+Z. */
  suspended?: boolean;
  /** What ending an idle session would cut short. */
  occupied?: string;
  /** The evidence, in words. */
  evidence: string;
  /** The host that has it, unless that is this machine. */
  host?: string;
  subagent?: boolean;
  /** No agent has ever run in it. */
  blank?: boolean;
}

export type Step =
  | 'showTab'
  | 'reveal'
  | 'resume'
  | 'resumeInTerminal'
  /** End Muster's own process, end another program's, or become one more client of the daemon. */
  | 'release'
  | 'signal'
  | 'join'
  /** Bring forward the terminal of a daemon's conversation, or else join it. End that terminal, and leave. */
  | 'revealOrJoin'
  | 'endClient'
  /** Open a terminal on the tmux pane that has it on a host, or start it in a new one there. */
  | 'attach'
  | 'resumeOnHost';

export type Decision =
  | { steps: Step[] }
  | { refusal: string; /** Menus offer the verb all the same. */ offered?: boolean };

export const SUSPENDED = 'It is suspended. Type "fg" in its terminal first.';

const steps = (...all: Step[]): Decision => ({ steps: all });

const notNow = (refusal: string): Decision => ({ refusal, offered: true });

/** Ends the running session and then does `next`, provided that nothing would be cut short. */
function end(situation: Situation, ...next: Step[]): Decision {
  const { verb, holder, joined, activity, occupied, shared, suspended, evidence } = situation;
  if (suspended) return notNow(SUSPENDED);
  if (activity === 'unknown')
    return notNow('It is in a turn, or may be. Only a session that is known to be idle is closed or moved.');
  if (activity === 'active' || activity === 'approval')
    return notNow(
      `It is ${activity === 'active' ? 'in a turn' : 'waiting for an answer'}. Interrupt it, or wait until it is idle.`,
    );
  if (occupied) return notNow(`It is not closed while ${occupied}.`);
  if (holder === 'muster') return joined && verb === 'close' ? steps('endClient') : steps('release', ...next);
  if (holder === 'daemon') return steps('endClient');
  return shared ? notNow(`${evidence}, which may hold other sessions. Close it there.`) : steps('signal', ...next);
}

/** Return never starts anything on a host. */
function onHost({ verb, process, holder, host, evidence }: Situation): Decision {
  if (process === 'launching') return { refusal: 'It is being started.' };
  if (process === 'stopped')
    return verb === 'host' ? steps('resumeOnHost') : notNow(`It is not running. "Resume on ${host}" starts it there.`);
  if (verb === 'host') return { refusal: `It is already running on ${host}.` };
  return holder === 'terminal'
    ? steps('attach')
    : notNow(`${evidence} on ${host}, where Muster cannot tell which terminal shows it.`);
}

export function decide(situation: Situation): Decision {
  const { verb, process, holder, evidence } = situation;
  if (situation.subagent) return steps('showTab');
  if (situation.host && process !== 'unknown' && process !== 'unavailable') return onHost(situation);
  if (verb === 'host' && !situation.host) return { refusal: 'It is on this machine.' };
  switch (process) {
    case 'unknown':
      return {
        refusal: `Muster cannot tell what state this session is in, so it did nothing. ${evidence}`,
        offered: verb === 'return',
      };
    case 'unavailable':
      return { refusal: evidence };
    case 'launching':
      return verb === 'return' ? steps('showTab') : { refusal: 'It is being started.' };
    case 'stopped':
      if (verb === 'close') return { refusal: 'It is not running.' };
      if (verb === 'terminal') return steps('resumeInTerminal');
      return steps(situation.blank ? 'showTab' : 'resume');
    case 'running':
      if (verb === 'close') return end(situation);
      if (holder === 'muster') return verb === 'terminal' ? end(situation, 'resumeInTerminal') : steps('showTab');
      // The daemon stays the one writer, however many clients join it.
      if (holder === 'daemon')
        return steps(verb === 'return' ? 'revealOrJoin' : verb === 'muster' ? 'join' : 'resumeInTerminal');
      if (verb !== 'muster')
        return holder === 'terminal'
          ? steps('reveal')
          : notNow(`${evidence}, which has no window that Muster can bring forward.`);
      return end(situation, 'resume');
  }
}
