import { useComputed } from '@preact/signals';
import type { JSX } from 'preact';
import { memo } from 'preact/compat';
import { useState } from 'preact/hooks';
import type { Message, TextMessage } from '../../../extension/protocol/message.ts';
import { plainLine } from '../../../extension/protocol/text.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { Markdown } from '../../markdown/Markdown.tsx';
import { ask, markdownActions, showError, tell } from '../host.ts';
import { useKept } from '../../controls/kept.ts';
import { addCheckpoint, clickToSelect, openMarkerForm, selectedIds } from '../markers/actions.ts';
import { MarkerChips } from '../markers/MarkerChips.tsx';
import { agent, canFork, readOnly, rowKeyOf, sessionKey } from '../state.ts';
import { focusedKey, spotlight, toggle, toggled } from '../transcript/navigation.ts';
import { EditPrompt } from './EditPrompt.tsx';
import { Images } from './Images.tsx';
import { Output } from '../../calls/Output.tsx';
import { PromptView } from './PromptView.tsx';
import { ToolCard } from './ToolCard.tsx';
import { loadWhole, wholeOf } from './whole.ts';

function Thinking({ message: { id, text, streaming } }: { message: TextMessage }): JSX.Element {
  const open = !!toggled.value.get(id);
  return (
    <div class="tool">
      <button type="button" class="summary" aria-expanded={open} onClick={() => toggle([[id, !open]])}>
        <Icon name={streaming ? 'loading' : 'lightbulb'} spin={streaming} />
        <span class="tool-name">Thinking</span>
        {!open && (
          <span class="ellipsis">{plainLine(streaming ? (text.trimEnd().split('\n').at(-1) ?? '') : text, 200)}</span>
        )}
      </button>
      {open && (
        <div class="thought">
          <Markdown text={text} streaming={streaming} actions={markdownActions} />
        </div>
      )}
    </div>
  );
}

/** What a program gave the model, folded away. */
function Context({ id, label, text }: { id: string; label: string; text: string }): JSX.Element {
  const open = !!toggled.value.get(id);
  return (
    <div class="tool">
      <button type="button" class="summary" aria-expanded={open} onClick={() => toggle([[id, !open]])}>
        <Icon name="info" />
        <span class="tool-name">{label}</span>
        {!open && <span class="ellipsis">{plainLine(text, 200)}</span>}
      </button>
      {open && (
        <div class="tool-body">
          <Output text={text} label={label} />
        </div>
      )}
    </div>
  );
}

function Body({ message }: { message: Message }): JSX.Element {
  switch (message.kind) {
    case 'tool':
      return <ToolCard message={message} />;
    case 'assistant':
      return (
        <>
          <Markdown text={message.text} streaming={message.streaming} actions={markdownActions} />
          {message.unsaved && (
            <div class="muted cut-off">Cut off here. {agent.value.label} does not keep this reply.</div>
          )}
        </>
      );
    case 'relayed':
      return (
        <div class="relayed">
          <div class="line muted">
            <Icon name="mail" />
            <span class="ellipsis">From {message.from}</span>
          </div>
          <Markdown text={message.text} actions={markdownActions} />
          <Images message={message} />
        </div>
      );
    case 'context':
      return <Context id={message.id} label={`From ${message.from}`} text={message.text} />;
    case 'thinking':
      return <Thinking message={message} />;
    case 'user':
      return (
        <>
          <PromptView message={message} />
          {message.context && <Context id={`context:${message.id}`} label="Sent with it" text={message.context} />}
        </>
      );
    case 'compaction':
    case 'gap':
      return (
        <div class="divider">
          <Icon name={message.kind === 'gap' ? 'warning' : 'fold'} />
          {message.text}
        </div>
      );
    case 'error':
      return (
        <div class="failure">
          <Icon name="error" />
          <span>{message.text}</span>
        </div>
      );
    case 'notice':
      if (/^#+ .*\n/.test(message.text))
        return (
          <div class="tool-body">
            <div class="prose">
              <Markdown text={message.text} actions={markdownActions} />
            </div>
          </div>
        );
      return /[\n\p{Cc}]/u.test(message.text) ? (
        <div class="tool-body">
          <Output text={message.text} label="Output" />
        </div>
      ) : (
        <div class="aside line">
          <Icon name="info" />
          <span>{message.text}</span>
        </div>
      );
  }
}

const timeOf = (at: string | undefined): string =>
  at && Date.parse(at) ? new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }) : '';

function Actions({ message, onEdit }: { message: Message; onEdit(): void }): JSX.Element {
  const { id, kind } = message;
  const copy = async (): Promise<void> =>
    tell('copy', { text: (message.clipped ? await ask('message', { id }) : message).text });
  return (
    <div class="actions popover" role="group" aria-label="Message actions">
      <span class="time muted">{timeOf(message.at)}</span>
      {kind === 'user' && !readOnly.value && !agent.value.lacks.rewind && (
        <IconButton icon="edit" label="Edit and Resend" onClick={onEdit} />
      )}
      {canFork.value && (
        <IconButton
          icon="repo-forked"
          label="Fork Here"
          once
          onClick={() => tell('run', { action: 'fork', messageId: id })}
        />
      )}
      <IconButton icon="copy" label="Copy" onClick={() => void copy().catch(showError)} />
      <IconButton icon="bookmark" label="Add Checkpoint" hint="C" once onClick={() => addCheckpoint(id)} />
      <IconButton icon="tag" label="Add Marker" hint="M" onClick={() => openMarkerForm(id)} />
    </div>
  );
}

function useHighlight(id: string): { lit: boolean; color?: string; selected: boolean } {
  const lit = spotlight.value?.id === id;
  return { lit, color: lit ? spotlight.value?.color : undefined, selected: selectedIds.value.includes(id) };
}

export const MessageView = memo(({ message: paged, nested }: { message: Message; nested?: boolean }): JSX.Element => {
  const [edited, setEdited] = useKept<string>(`edit ${sessionKey.value} ${paged.id}`);
  const editing = edited !== undefined && paged.kind === 'user';
  // Actions show only under the pointer or the focus, and would be most of a page's elements.
  const [reached, setReached] = useState(false);
  const message = wholeOf(paged);
  const { id, kind, clipped, streaming } = message;
  const { lit, color, selected } = useHighlight(id);
  const focused = useComputed(() => focusedKey.value === rowKeyOf(id)).value;
  const { label } = agent.value;
  const classes = ['message', `message-${kind}`, nested && 'nested', lit && 'lit', selected && 'selected'];
  const shortened =
    clipped && !streaming && kind !== 'tool' && ((kind !== 'thinking' && kind !== 'context') || toggled.value.get(id));
  const edit = (): void =>
    clipped ? void ask('message', { id }).then(({ text }) => setEdited(text), showError) : setEdited(message.text);
  return (
    <article
      class={classes.filter(Boolean).join(' ')}
      style={{ '--lit': color }}
      aria-label={kind === 'user' ? (message.from ?? 'You') : kind === 'assistant' ? label : kind}
      aria-busy={streaming}
      data-message-id={id}
      data-vscode-context={JSON.stringify({
        webviewSection: selected ? 'selection' : 'message',
        sessionKey: sessionKey.value,
        messageId: id,
        canFork: canFork.value,
      })}
      onMouseDown={(event) => clickToSelect(event, id)}
      onPointerEnter={() => setReached(true)}
    >
      <MarkerChips messageId={id} edge="start" />
      {editing ? <EditPrompt message={message} text={edited} setText={setEdited} /> : <Body message={message} />}
      {shortened && (
        <button type="button" class="link-button" onClick={() => void loadWhole(id)}>
          Show All
        </button>
      )}
      <MarkerChips messageId={id} edge="end" />
      {(reached || focused) && !editing && kind !== 'gap' && <Actions message={message} onEdit={edit} />}
    </article>
  );
});
