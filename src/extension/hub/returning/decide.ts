// What to do about a session's process. One pure function, so that every input can be tested.
import type { Activity, ProcessState, Verb } from '../../protocol/session.ts';
import type { Holder } from '../processes/liveness.ts';

export interface Situation {
  verb: Verb;
  process: ProcessState;
  activity: Activity;
  /** Who has it, while it runs. */
  holder?: 'muster' | Holder['kind'];
  /** The process holds other conversations too. */
  shared?: boolean;
  /** What ending an idle session would cut short. */
  occupied?: string;
  /** The evidence, in words. */
  evidence: string;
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
  | 'join';

export type Decision = { steps: Step[] } | { refusal: string };

const steps = (...all: Step[]): Decision => ({ steps: all });

/** Ends the running session and then does `next`, provided that nothing would be cut short. */
function end({ holder, activity, occupied, shared, evidence }: Situation, ...next: Step[]): Decision {
  if (holder === 'daemon')
    return {
      refusal: `${evidence}, which holds other conversations and is never stopped from here. Close its terminal, and the daemon lets go about a minute later.`,
    };
  if (activity === 'unknown')
    return { refusal: 'It is in a turn, or may be. Only a session that is known to be idle is closed.' };
  if (activity === 'active' || activity === 'approval')
    return {
      refusal: `It is ${activity === 'active' ? 'in a turn' : 'waiting for an answer'}. Only an idle session is closed.`,
    };
  if (occupied) return { refusal: `It is not closed while ${occupied}.` };
  if (holder === 'muster') return steps('release', ...next);
  return shared
    ? { refusal: `${evidence}, which may hold other conversations. Close it there.` }
    : steps('signal', ...next);
}

export function decide(situation: Situation): Decision {
  const { verb, process, holder, host, evidence } = situation;
  if (host)
    return {
      refusal: `This conversation is on ${host}, where Muster only observes. Open its folder with Remote-SSH to take it up.`,
    };
  if (situation.subagent)
    return verb === 'return' ? steps('showTab') : { refusal: 'A subagent runs inside the session that started it.' };
  switch (process) {
    case 'unknown':
      return { refusal: `Muster cannot tell what state this session is in, so it did nothing. ${evidence}` };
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
      if (verb !== 'muster')
        return holder === 'terminal'
          ? steps('reveal')
          : { refusal: `${evidence}, which has no window that Muster can bring forward.` };
      return holder === 'daemon' && situation.activity !== 'active' && situation.activity !== 'approval'
        ? steps('join')
        : end(situation, 'resume');
  }
}
