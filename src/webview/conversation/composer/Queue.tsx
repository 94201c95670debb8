import type { JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { count } from '../../../extension/protocol/text.ts';
import type { ViewFields } from '../../../extension/protocol/view.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { focusOnMount, MOD, onKeys } from '../../controls/keys.ts';
import { ask, showError, tell } from '../host.ts';
import { view } from '../state.ts';
import { focusComposer, insertText } from './draft.ts';

function Queued({
  prompt: { id, text, held, steering, imageCount },
}: {
  prompt: ViewFields['queue'][number];
}): JSX.Element {
  const [edited, setEdited] = useState<string | null>(null);
  const close = (): void => {
    setEdited(null);
    focusComposer();
  };
  const save = (): void => void ask('editQueued', { id, text: edited ?? text }).then(close, showError);
  // If its turn comes while it is being edited, the edit must not be lost.
  const latest = useRef(edited);
  latest.current = edited === text ? null : edited;
  useEffect(() => () => void (latest.current && insertText(latest.current)), []);
  if (edited !== null) {
    return (
      <li class="line">
        <textarea
          class="field"
          aria-label="Queued prompt"
          ref={focusOnMount}
          value={edited}
          onInput={(event) => setEdited(event.currentTarget.value)}
          onKeyDown={onKeys({ Enter: save, Escape: close })}
        />
        <IconButton icon="check" label="Save" hint="Enter" onClick={save} />
      </li>
    );
  }
  return (
    <li class="line">
      <Icon name={steering ? 'loading' : held ? 'debug-pause' : 'clock'} spin={steering} />
      <span class="ellipsis grow" title={text.slice(0, 1000)}>
        {text.slice(0, 300)}
      </span>
      {imageCount > 0 && <span class="muted">{count(imageCount, 'image')}</span>}
      {steering ? (
        <span class="muted">Joining the turn</span>
      ) : (
        <>
          <IconButton
            icon="arrow-up"
            label="Send Now"
            hint={`${MOD}+Enter`}
            onClick={() => tell('sendQueuedNow', { id })}
          />
          <IconButton icon="edit" label="Edit queued prompt" onClick={() => setEdited(text)} />
          <IconButton icon="close" label="Remove queued prompt" onClick={() => tell('removeQueued', { id })} />
        </>
      )}
    </li>
  );
}

export function Queue(): JSX.Element | null {
  const queue = view.queue.value;
  if (!queue.length) return null;
  const paused = queue.some(({ held }) => held);
  return (
    <section class="tray" aria-label="Queued prompts">
      <div class="tray-title line">
        {paused ? 'Queue paused' : 'Queued'}
        {paused && !view.problem.value && (
          <button type="button" class="link-button" onClick={() => tell('resumeQueue', {})}>
            Resume
          </button>
        )}
      </div>
      <ul>
        {queue.map((prompt) => (
          <Queued key={prompt.id} prompt={prompt} />
        ))}
      </ul>
    </section>
  );
}

export function Tasks(): JSX.Element | null {
  const tasks = view.tasks.value;
  if (!tasks.length) return null;
  return (
    <section class="tray" aria-label="Background tasks">
      <div class="tray-title">In the background</div>
      <ul>
        {tasks.map(({ id, title }) => (
          <li key={id} class="line">
            <Icon name="loading" spin />
            <span class="ellipsis grow">{title}</span>
            <IconButton icon="debug-stop" label={`Stop ${title}`} onClick={() => tell('stopTask', { id })} />
          </li>
        ))}
      </ul>
    </section>
  );
}
