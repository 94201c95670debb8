import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from '../../controls/Button.tsx';
import { Icon } from '../../controls/Icon.tsx';
import { tell } from '../host.ts';
import { Output } from '../../calls/Output.tsx';
import { view } from '../state.ts';

const LOOKS = {
  running: { icon: 'sync', words: 'Setting up' },
  failed: { icon: 'error', words: 'Setup failed' },
  done: { icon: 'check', words: 'Set up' },
};

/** The repository's setup command, which the prompt waits for. */
export function Setup(): JSX.Element | null {
  const [toggled, setToggled] = useState<boolean>();
  const setup = view.setup.value;
  if (!setup) return null;
  const { state, command, output } = setup;
  const open = toggled ?? state !== 'done';
  return (
    <section class={`tray setup setup-${state}`} aria-label="Setup">
      <div class="buttons">
        <button type="button" class="line grow" aria-expanded={open} onClick={() => setToggled(!open)}>
          <Icon name={LOOKS[state].icon} spin={state === 'running'} />
          <span role={state === 'failed' ? 'alert' : 'status'}>{LOOKS[state].words}</span>
          <code class="ellipsis muted" title={command}>
            {command}
          </code>
        </button>
        {state === 'failed' && view.queue.value.length > 0 && (
          <Button primary onClick={() => tell('resumeQueue', {})}>
            Try Again
          </Button>
        )}
        {state !== 'done' && <Button onClick={() => tell('skipSetup', {})}>Go On Without</Button>}
      </div>
      {open && output.trim() && <Output text={output} label="Output of the setup" live />}
    </section>
  );
}
