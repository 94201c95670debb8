import { useComputed } from '@preact/signals';
import type { JSX } from 'preact';
import { mentionToken, type Readable } from '../../../extension/protocol/mentions.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { ask, showError, tell } from '../host.ts';
import { view } from '../state.ts';
import { focusComposer, setText, text } from './draft.ts';

export function insertMention(targetKey: string): void {
  ask('mention', { targetKey }).then((token) => {
    setText(`${text.peek().replace(/\S$/, '$& ')}${token} `);
    focusComposer();
  }, showError);
}

function withdraw({ id, label }: Readable): void {
  if (text.peek().includes(mentionToken(label)))
    setText(
      text
        .peek()
        .replaceAll(`${mentionToken(label)} `, '')
        .replaceAll(mentionToken(label), ''),
    );
  tell('withdrawReading', { id });
  focusComposer();
}

/** What this session may read of others, and what the draft would add to that. */
export function Mentions(): JSX.Element | null {
  // The ids are compared as one text, so that typing does not redraw the chips.
  const ids = useComputed(() =>
    view.readable.value
      .flatMap(({ id, label, inDraft }) => (!inDraft || text.value.includes(mentionToken(label)) ? id : []))
      .join(),
  ).value;
  if (!ids) return null;
  return (
    <div class="readable buttons" role="group" aria-label="What this session may read">
      <span class="muted">May read</span>
      {view.readable.value
        .filter(({ id }) => ids.includes(id))
        .map((each) => (
          <span key={each.id} class={each.inDraft ? 'line mention unsent' : 'line mention'}>
            <button
              type="button"
              class="line"
              title={`${each.detail}${each.inDraft ? ', once this prompt is sent' : ''}`}
              disabled={!each.targetKey}
              onClick={() => tell('openSession', { key: each.targetKey!, beside: true })}
            >
              <Icon name={each.isMarker ? 'bookmark' : 'comment-discussion'} />
              <span class="ellipsis">{each.label}</span>
            </button>
            <IconButton icon="close" label={`Withdraw ${each.label}`} onClick={() => withdraw(each)} />
          </span>
        ))}
    </div>
  );
}
