// Going back to a session wherever it runs, moving it between Muster and a terminal, and closing it.
import { allows, type Outcome, type Verb } from '../../../protocol/session.ts';
import { messageOf } from '../../../protocol/text.ts';
import { Shell } from '../../history/ssh/shell.ts';
import type { Feature } from '../feature.ts';
import { decide } from './decide.ts';
import { Declined, go, type ReturnNeeds, situationOf } from './returns.ts';

export { isShownIn } from './reveal.ts';

/** A login script may print this much. */
const GREETING_BYTES = 1024 * 1024;
const VERBS: Verb[] = ['return', 'terminal', 'muster', 'close', 'host'];

export function returningFeature(needs: ReturnNeeds): Feature {
  /** Requests for one session take turns, so that each decides on what the one before it left. */
  const latest = new Map<string, Promise<Outcome>>();

  return {
    methods: (window) => ({
      async tryHost(host) {
        const shell = await Shell.open(host, window.caller().context.env);
        await shell.run(':', GREETING_BYTES).finally(() => shell.close('It was only tried.'));
      },
    }),
    intents: {
      go(context, { verb }) {
        const outcome = Promise.resolve(latest.get(context.key))
          .then(() => go(needs, context, verb))
          .catch((error: unknown): Outcome => ({
            outcome: 'refused',
            reason: messageOf(error),
            declined: error instanceof Declined || undefined,
          }))
          .finally(() => latest.get(context.key) === outcome && latest.delete(context.key));
        latest.set(context.key, outcome);
        return outcome;
      },
    },
    refusals: (state) =>
      VERBS.filter((verb) => allows(state, verb)).flatMap((verb) => {
        const decision = decide(situationOf(needs, state, verb));
        return 'refusal' in decision ? { actions: [verb], reason: decision.refusal, offered: decision.offered } : [];
      }),
  };
}
