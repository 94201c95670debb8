import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { MOD, onKeys } from '../../controls/keys.ts';
import { ask, tell } from '../host.ts';
import { imageUrl } from '../messages/Images.tsx';
import { focusRequest } from '../requests.ts';
import { agent, inTurn, view } from '../state.ts';
import { focusedKey } from '../transcript/navigation.ts';
import { UsageLine } from '../usage/Cost.tsx';
import { acceptCompletion, closeCompletion, completion, moveCompletion, suggest } from './completion.ts';
import { Controls } from './Controls.tsx';
import { composerElement, images, setImages, setText, text } from './draft.ts';
import { Mentions } from './Mentions.tsx';
import { addImages, send } from './send.ts';
import { UNDO_KEYS } from './undo.ts';

function Suggestions(): JSX.Element | null {
  const open = completion.value;
  if (!open) return null;
  return (
    <ul id="suggestions" class="suggestions popover" role="listbox" aria-label="Suggestions">
      {open.items.map(({ label, detail, icon }, index) => (
        <li
          key={index}
          id={`suggestion-${index}`}
          class="line"
          role="option"
          aria-selected={index === open.index}
          ref={(element) => void (index === open.index && element?.scrollIntoView({ block: 'nearest' }))}
          onMouseDown={(event) => {
            event.preventDefault();
            acceptCompletion(index);
          }}
        >
          {icon && <Icon name={icon} />}
          <span class="ellipsis">{label}</span>
          <span class="detail ellipsis grow">{detail}</span>
        </li>
      ))}
    </ul>
  );
}

function Attachments(): JSX.Element | null {
  if (!images.value.length) return null;
  return (
    <div class="attachments buttons">
      {images.value.map((image, index) => (
        <span key={index} class="line">
          <img src={imageUrl(image)} alt={`Attached image ${index + 1}`} />
          <IconButton
            icon="close"
            label={`Remove image ${index + 1}`}
            onClick={() => setImages(images.value.toSpliced(index, 1))}
          />
        </span>
      ))}
    </div>
  );
}

const isEmpty = (): boolean => !text.peek().trim() && !images.peek().length;

function sendNow(): void {
  const waiting = view.queue.peek().findLast(({ joining }) => !joining);
  if (!isEmpty()) void send(true);
  else if (waiting) tell('sendQueuedNow', { id: waiting.id });
}

function placeholder(): string {
  const [request] = view.requests.value;
  const digits = request?.questions
    ? request.questions[0]?.options.length
    : !request?.cautious && request?.choices.length;
  if (request) return `Enter goes to the request${digits ? `, then 1 to ${Math.min(digits, 9)} chooses` : ''}`;
  if (!inTurn.value) return 'Prompt, / for commands, @ for files and sessions';
  return agent.value.lacks.steer
    ? 'Enter queues, Esc interrupts'
    : `Enter queues, ${MOD}+Enter sends now, Esc interrupts`;
}

function Input(): JSX.Element {
  const recalled = useRef<{ back: number; text: string } | null>(null);
  const open = completion.value;

  /** Steps through earlier prompts, as long as the composer holds nothing of the person's own. */
  const recall = (by: number): boolean => {
    const element = composerElement()!;
    const browsing = recalled.current?.text === element.value ? recalled.current : null;
    const atEdge = !(
      by > 0 ? element.value.slice(0, element.selectionStart) : element.value.slice(element.selectionEnd)
    ).includes('\n');
    if (browsing ? !atEdge : element.value !== '' || by < 0) return false;
    const back = (browsing?.back ?? -1) + by;
    const before = element.value;
    void (back < 0 ? Promise.resolve('') : ask('earlierPrompt', { back })).then((prompt) => {
      if (prompt === null || text.peek() !== before) return;
      recalled.current = back < 0 ? null : { back, text: prompt };
      setText(prompt);
    });
    return true;
  };

  // Enter sends a command that is already typed in full.
  const insert = open?.items[open.index]?.insert;
  const finished = typeof insert === 'string' && insert.trim() === text.value.trim();
  const completing = {
    ArrowUp: () => moveCompletion(-1),
    ArrowDown: () => moveCompletion(1),
    Tab: () => acceptCompletion(),
    Escape: closeCompletion,
  };
  const keys = {
    Enter() {
      if (open && !finished) return acceptCompletion();
      closeCompletion();
      return void (isEmpty() ? focusRequest() : send());
    },
    'Mod+Enter': sendNow,
    Escape: () => inTurn.peek() && tell('interrupt', {}),
    ArrowUp: () => recall(1),
    ArrowDown: () => recall(-1),
    ...UNDO_KEYS,
    ...(open && completing),
  };
  return (
    <textarea
      aria-label="Message"
      aria-autocomplete="list"
      aria-controls={open ? 'suggestions' : undefined}
      aria-activedescendant={open ? `suggestion-${open.index}` : undefined}
      placeholder={placeholder()}
      rows={1}
      value={text.value}
      onInput={({ currentTarget }) => {
        setText(currentTarget.value);
        void suggest(currentTarget);
      }}
      onKeyDown={onKeys(keys)}
      onFocus={() => (focusedKey.value = null)}
      onBlur={closeCompletion}
      onPaste={(event) => {
        const files = [...(event.clipboardData?.files ?? [])].filter(({ type }) => type.startsWith('image/'));
        // Office programs put a picture of the text beside the text.
        if (
          !files.length ||
          (event.clipboardData?.types.includes('text/html') && event.clipboardData.getData('text/plain'))
        )
          return;
        event.preventDefault();
        void addImages(files);
      }}
    />
  );
}

export function Composer(): JSX.Element {
  return (
    <div class="composer">
      <Suggestions />
      <Mentions />
      <Attachments />
      <Input />
      <div class="composer-bar">
        <Controls />
        <span class="line composer-end">
          <UsageLine />
          {inTurn.value && (
            <IconButton icon="debug-stop" label="Interrupt" hint="Escape" onClick={() => tell('interrupt', {})} />
          )}
          <button
            type="button"
            class="icon-button send"
            aria-label="Send"
            title="Send (Enter)"
            onClick={() => void send()}
          >
            <Icon name="arrow-up" />
          </button>
        </span>
      </div>
    </div>
  );
}
