// What a session offers when a limit of the plan, or a budget, has stopped it.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { allows, isHeldBack, type Wait } from '../../../extension/protocol/session.ts';
import { waitLabel } from '../../../extension/protocol/status.ts';
import { Button } from '../../controls/Button.tsx';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { ask, notice, tell } from '../host.ts';
import { agent, agentNamed, readOnly, view } from '../state.ts';

const CLOCK_MS = 5000;

function HandOff(): JSX.Element | null {
  const [spare, setSpare] = useState<string | null>(null);
  const session = view.session.value;
  useEffect(() => void ask('spareAgent', {}).then(setSpare, () => {}), []);
  if (!session.id || !allows(session, 'startWork')) return null;
  return spare ? (
    <Button
      title="It gets excerpts of this conversation, and starts at once"
      onClick={() => tell('handOffTo', { agent: spare })}
    >
      Hand Off to {agentNamed(spare).label}
    </Button>
  ) : (
    <Button title="Carry on with another agent" onClick={() => tell('run', { action: 'handOff' })}>
      Hand Off…
    </Button>
  );
}

function AtLimit({ wait }: { wait: Pick<Wait, 'reason' | 'resetsAt' | 'continues'> }): JSX.Element {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), CLOCK_MS);
    return () => clearInterval(timer);
  }, []);
  const { continues, resetsAt = 0 } = wait;
  const [waits, acts] = [resetsAt > now, !continues && !readOnly.value];
  const note = {
    agent: `${agent.value.label} is waiting for the reset itself.`,
    muster: 'It goes on by itself, also with the editor closed.',
    nobody: view.queue.value.length ? 'The queue is kept.' : '',
  }[continues ?? 'nobody'];
  return (
    <>
      <Icon name="watch" />
      <span class="grow">
        <strong>{waitLabel(wait, now)}. </strong>
        {note}
      </span>
      {acts && waits && (
        <Button primary onClick={() => tell('continueAtReset', { on: true })}>
          Continue at Reset
        </Button>
      )}
      {acts && (
        <Button primary={!waits} onClick={() => tell('continueTurn', {})}>
          {waits || !resetsAt ? 'Try Now' : 'Continue'}
        </Button>
      )}
      {continues === 'muster' && (
        <Button onClick={() => tell('continueAtReset', { on: false })}>Do Not Continue</Button>
      )}
      {!continues && <HandOff />}
    </>
  );
}

export function HeldBack(): JSX.Element | null {
  const [{ wait }, problem] = [view.session.value, view.problem.value];
  const cause = wait && isHeldBack(wait) ? wait : problem;
  const isShown = isHeldBack(cause ?? undefined);
  // What was said of a prompt that had to wait is no longer so.
  useEffect(
    () => void (!isShown && notice.peek()?.text.startsWith('This prompt waits in the queue') && (notice.value = null)),
    [isShown],
  );
  if (!cause || !isShown) return null;
  return (
    <div class="problem held-back" role="status">
      {cause.reason === 'limit' ? (
        <AtLimit wait={cause} />
      ) : (
        <>
          <Icon name="credit-card" />
          <span class="grow">
            <strong>{waitLabel(cause)}. </strong>
            {cause.text}
          </span>
          {!readOnly.value && (
            <Button
              primary
              title="Lets all that this budget holds go on, and asks again after as much more"
              onClick={() => tell('passBudget', {})}
            >
              Go On
            </Button>
          )}
        </>
      )}
      {!wait?.continues && <IconButton icon="close" label="Mark Seen" onClick={() => tell('markSeen', {})} />}
    </div>
  );
}
