import type { JSX } from 'preact';
import { useLayoutEffect, useReducer, useRef } from 'preact/hooks';
import { count } from '../../../extension/protocol/text.ts';
import { Icon } from '../../controls/Icon.tsx';
import { onKeys } from '../../controls/keys.ts';
import { CardGroup } from '../cards/CardGroup.tsx';
import { TurnChanges } from '../changes/TurnChanges.tsx';
import { focusComposer } from '../composer/draft.ts';
import { addCheckpoint, clearSelection, extendSelection, openMarkerForm } from '../markers/actions.ts';
import { stepMarker } from '../markers/navigate.ts';
import { MessageView } from '../messages/MessageView.tsx';
import { agent, view, workdir } from '../state.ts';
import {
  bringIntoView,
  currentMessageId,
  focusedKey,
  jump,
  jumpToLatest,
  offersLatest,
  rows,
  scroller,
  toggle,
} from './navigation.ts';
import { foldLabel, messageIdOf, type Row } from './rows.ts';

function Fold({ row }: { row: Extract<Row, { type: 'fold' }> }): JSX.Element {
  const flip = (): void => toggle(row.messages.map(({ id }) => [`fold:${id}`, !row.open]));
  return (
    <button type="button" class="summary fold" aria-expanded={row.open} onClick={flip}>
      <Icon name={row.open ? 'chevron-down' : 'chevron-right'} />
      <span class="ellipsis">{foldLabel(row.messages)}</span>
    </button>
  );
}

function Empty(): JSX.Element | null {
  const [extent, session] = [view.extent.value, view.session.value];
  if (!extent || (rows.value.length && !extent.unreadable)) return null;
  if (agent.value.lacks.files && session.preview && session.id) {
    return (
      <div class="empty">
        <Icon name={agent.value.icon} />
        <p>
          {session.process.value === 'running'
            ? `${agent.value.label} has replayed nothing of this conversation.`
            : 'This conversation is not loaded.'}
        </p>
        {view.markers.value.map(({ id, name, excerpt }) => (
          <p key={id}>
            <strong>{name}</strong> <span class="muted">{excerpt}</span>
          </p>
        ))}
      </div>
    );
  }
  if (view.queue.value.length && !extent.unreadable) return null;
  const gone = session.missing && `${agent.value.label} has deleted this transcript. Its markers and cards are kept.`;
  return (
    <div class="empty">
      <Icon name={extent.unreadable || gone ? 'warning' : agent.value.icon} />
      {extent.unreadable || gone || (
        <>
          <p>
            {agent.value.label} will work in {view.newWorktree.value?.chosen && 'a new worktree of '}
            <span class="path">{workdir.value}</span>
          </p>
          <p class="muted">
            {session.origin?.type === 'fork'
              ? 'It has the conversation up to the fork, which shows here after your first prompt.'
              : 'Nothing starts until you send a prompt. Drag sessions here to watch them.'}
          </p>
        </>
      )}
    </div>
  );
}

let focusAfterRender: string | undefined;

function moveFocus(step: number, selecting = false): void {
  const all = scroller.rows;
  const shown = scroller.inView().map(({ row }) => row);
  const from = shown.find(({ key }) => key === focusedKey.peek());
  const row = from ? (all[all.indexOf(from) + step] ?? from) : shown.at(step < 0 ? -1 : 0);
  if (!row) return;
  if (selecting) extendSelection(from && messageIdOf(from), messageIdOf(row));
  else clearSelection();
  bringIntoView(row.key);
  focusAfterRender = row.key;
  scroller.onChange();
}

const keys = onKeys({
  ArrowUp: () => moveFocus(-1),
  ArrowDown: () => moveFocus(1),
  'Shift+ArrowUp': () => moveFocus(-1, true),
  'Shift+ArrowDown': () => moveFocus(1, true),
  Home: () => void jump({ position: 0 }),
  End: jumpToLatest,
  Enter: () =>
    document.activeElement?.matches('.row') === true &&
    document.activeElement.querySelector<HTMLElement>('.summary')?.click(),
  m: () => openMarkerForm(currentMessageId()),
  c: () => addCheckpoint(currentMessageId()),
  '[': () => stepMarker(-1),
  ']': () => stepMarker(1),
  Escape: () => clearSelection() || focusComposer(),
});

export function Transcript(): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const [, redraw] = useReducer((frame: number) => frame + 1, 0);
  const all = rows.value;
  const extent = view.extent.value;
  scroller.atEnd = extent?.atEnd ?? true;
  const { items, before, after } = scroller.layout(all);

  useLayoutEffect(() => {
    scroller.onChange = () => redraw(undefined);
    scroller.attach(element.current!);
  }, []);
  useLayoutEffect(() => {
    scroller.settle();
    if (focusAfterRender) scroller.elementOf(focusAfterRender)?.focus({ preventScroll: true });
    focusAfterRender = undefined;
  });

  return (
    <div
      class="transcript"
      ref={element}
      role="region"
      aria-label="Conversation"
      tabIndex={0}
      onKeyDown={(event) => (event.target as Element).matches('input, textarea, select') || keys(event)}
    >
      <Empty />
      <div class="column" style={{ paddingTop: before, paddingBottom: after }}>
        {items.map(({ index }) => {
          const row = all[index]!;
          return (
            <div
              key={row.key}
              class="row"
              data-index={index}
              tabIndex={-1}
              onFocusIn={() => (focusedKey.value = row.key)}
            >
              {row.type === 'message' && <MessageView message={row.message} nested={row.nested} />}
              {row.type === 'fold' && <Fold row={row} />}
              {row.type === 'changes' && row.ends.map((end, at) => <TurnChanges key={at} end={end} />)}
              {row.type === 'cards' && <CardGroup cards={row.cards} among={row.among} continues={row.continues} />}
            </div>
          );
        })}
      </div>
    </div>
  );
}

export function JumpToLatest(): JSX.Element | null {
  if (scroller.following.value || !offersLatest.value) return null;
  return (
    <button type="button" class="latest popover line" onClick={jumpToLatest}>
      <Icon name="arrow-down" />
      Jump to latest
    </button>
  );
}

export function Skipped(): JSX.Element | null {
  const skipped = view.extent.value?.skipped;
  return skipped ? (
    <div class="banner line" role="note">
      <Icon name="warning" />
      {count(skipped, 'record')} of the transcript could not be read: damaged, or of a kind that Muster does not know.
    </div>
  ) : null;
}
