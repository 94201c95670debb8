import { signal } from '@preact/signals';
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { count } from '../../../extension/protocol/text.ts';
import type { ViewFields } from '../../../extension/protocol/view.ts';
import { savedState, saveState } from '../../controls/bridge.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { focusOnMount, MOD, onKeys } from '../../controls/keys.ts';
import { ask, notice, type PageState, showError, tell } from '../host.ts';
import { forget, useKept } from '../../controls/kept.ts';
import { readOnly, view } from '../state.ts';
import { focusComposer, insertText } from './draft.ts';

type Queued = ViewFields['queue'][number];

/** The prompts whose editor is open in this page. Any other page only says that they are being edited. */
const openedHere = signal(savedState<PageState>().editing ?? []);

function setOpen(id: string, open: boolean): void {
  openedHere.value = [...openedHere.peek().filter((each) => each !== id), ...(open ? [id] : [])];
  saveState<PageState>({ editing: openedHere.peek() });
}

function Editor({ prompt: { id, text } }: { prompt: Queued }): JSX.Element {
  const [edited = text, setEdited] = useKept<string>(`queued ${id}`);
  const unsaved = useRef('');
  const ending = useRef(false);
  unsaved.current = edited === text ? '' : edited;
  const end = (newText?: string): void => {
    ending.current = true;
    ask('endEdit', { id, text: newText }).then(focusComposer, (error: unknown) => {
      ending.current = false;
      showError(error);
    });
  };
  // If another window ends the edit or removes the prompt, what was typed here must not be lost.
  useEffect(
    () => () => {
      setOpen(id, false);
      if (unsaved.current && !ending.current) {
        insertText(unsaved.current);
        notice.value = { text: 'The edit was finished in another tab. What you had typed here is in the composer.' };
      }
      forget(`queued ${id}`);
    },
    [id],
  );
  return (
    <li class="line">
      <textarea
        class="field"
        aria-label="Queued prompt"
        ref={focusOnMount}
        value={edited}
        onInput={(event) => setEdited(event.currentTarget.value)}
        onKeyDown={onKeys({ Enter: () => end(edited), Escape: () => end() })}
      />
      <IconButton icon="check" label="Save" hint="Enter" onClick={() => end(edited)} />
      <IconButton icon="close" label="Cancel the edit" hint="Esc" onClick={() => end()} />
    </li>
  );
}

/** What was said about the paused queue no longer holds once it goes on. */
const goOn: typeof tell = (name, args) => {
  notice.value = null;
  tell(name, args);
};

function Row({ prompt: { id, text, held, joining, editing, imageCount } }: { prompt: Queued }): JSX.Element {
  const edit = (): void => {
    setOpen(id, true);
    tell('startEdit', { id });
  };
  return (
    <li class="line">
      <Icon name={joining ? 'loading' : editing ? 'edit' : held ? 'debug-pause' : 'clock'} spin={joining} />
      <span class="ellipsis grow" title={text.slice(0, 1000)}>
        {text.slice(0, 300)}
      </span>
      {imageCount > 0 && <span class="muted">{count(imageCount, 'image')}</span>}
      {joining ? (
        <span class="muted">Joining the turn</span>
      ) : editing ? (
        <button type="button" class="link-button" title="Its edit began in another tab" onClick={edit}>
          Finish the Edit
        </button>
      ) : (
        <>
          {!readOnly.value && (
            <IconButton
              icon="arrow-up"
              label="Send Now"
              hint={`${MOD}+Enter`}
              onClick={() => goOn('sendQueuedNow', { id })}
            />
          )}
          <IconButton icon="edit" label="Edit queued prompt" onClick={edit} />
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
        {paused ? 'Queue paused' : queue[0]!.editing ? 'Queue waits for your edit' : 'Queued'}
        {paused && !view.problem.value && !readOnly.value && (
          <button type="button" class="link-button" onClick={() => goOn('resumeQueue', {})}>
            Resume
          </button>
        )}
      </div>
      <ul>
        {queue.map((prompt) =>
          prompt.editing && openedHere.value.includes(prompt.id) ? (
            <Editor key={prompt.id} prompt={prompt} />
          ) : (
            <Row key={prompt.id} prompt={prompt} />
          ),
        )}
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
