import { signal } from '@preact/signals';
import { type JSX, render } from 'preact';
import type { HostMessage } from '../../extension/protocol/intents.ts';
import { messageOf } from '../../extension/protocol/text.ts';
import { listen } from '../controls/bridge.ts';
import { onKeys } from '../controls/keys.ts';
import { revealCard } from './cards/reveal.ts';
import { Strip } from './cards/Strip.tsx';
import { focusComposer, followDraft, insertText } from './composer/draft.ts';
import { isSending } from './composer/pendingSends.ts';
import { recordEdits } from './composer/undo.ts';
import { Dock } from './Dock.tsx';
import { acceptDrops } from './drop.ts';
import { focusIfNothingIs, followFocus, setHidden } from './focus.ts';
import { ask, showError, tell } from './host.ts';
import { forgetOld } from '../controls/kept.ts';
import { editMarker, openMarkerForm } from './markers/actions.ts';
import { MarkerForm } from './markers/MarkerForm.tsx';
import { MarkerList } from './markers/MarkerList.tsx';
import { goToMarker, listOpen, stepMarker } from './markers/navigate.ts';
import { applyUpdate, inTurn, loaded, messages, offline, readOnly, view } from './state.ts';
import { Toolbar } from './Toolbar.tsx';
import { Find, openFind } from './transcript/Find.tsx';
import { showMatch } from './transcript/matches.ts';
import { aimAt, currentMessageId, jump, jumpToLatest, scroller } from './transcript/navigation.ts';
import { Rail } from './transcript/Rail.tsx';
import { JumpToLatest, Skipped, Transcript } from './transcript/Transcript.tsx';
import './styles/index.css';

const failure = signal<string | null>(null);

function App(): JSX.Element {
  if (!loaded.value)
    return (
      <main class="empty" aria-busy={!failure.value}>
        {failure.value ?? offline.value}
      </main>
    );
  return (
    <div class="app">
      <Toolbar />
      <main>
        <Strip />
        <Skipped />
        <div class="stage">
          <Transcript />
          <Rail />
          <Find />
          <MarkerList />
          <MarkerForm />
          <JumpToLatest />
        </div>
      </main>
      <Dock />
    </div>
  );
}

async function subscribe(): Promise<void> {
  const anchorId = scroller.anchor?.messageId;
  try {
    await ask('subscribe', { anchorId });
    const gone =
      anchorId &&
      anchorId === scroller.anchor?.messageId &&
      loaded.peek() &&
      view.extent.peek() &&
      !messages.peek().some(({ id }) => id === anchorId);
    if (gone) jumpToLatest();
  } catch (error) {
    failure.value = messageOf(error);
  }
}

/** Effects act on rows, which exist only once the update before them has been rendered. */
const afterRender = (work: () => unknown): void => void setTimeout(work);

function jumpFromOutside({ messageId: id, markerId, text }: Extract<HostMessage, { type: 'jump' }>): void {
  const marker = view.markers.peek().find((each) => each.id === markerId);
  if (marker) goToMarker(marker);
  else
    (text ? showMatch(id, text, 0) : jump({ id })).then(
      (found) => found || showError('That message is no longer in the conversation.'),
      showError,
    );
}

function handle(message: HostMessage): void {
  switch (message.type) {
    case 'update':
      return void (applyUpdate(message.update) || subscribe());
    case 'resubscribe':
      return void subscribe();
    case 'offline':
      return void (offline.value = message.reason);
    case 'visibility':
      return setHidden(!message.visible);
    case 'aim':
      return aimAt(message.messageId);
    case 'jump':
      return jumpFromOutside(message);
    case 'stepMarker':
      return stepMarker(message.step);
    case 'editMarker':
      return view.markers
        .peek()
        .filter(({ id }) => id === message.id)
        .forEach(editMarker);
    case 'listMarkers':
      return void (listOpen.value = true);
    case 'insert':
      return afterRender(() => insertText(message.text));
    case 'focusComposer':
      // A page that loads late must not take the focus from where the person has gone since.
      return afterRender(() => document.hasFocus() && focusComposer());
    case 'takeFocus':
      return window.focus();
    case 'find':
      return openFind();
    case 'addMarker':
      return afterRender(() => openMarkerForm(message.messageId ?? currentMessageId()));
    case 'revealCard':
      return revealCard(message.id);
  }
}

followDraft();
recordEdits();
acceptDrops();
followFocus();
setTimeout(forgetOld, 5000);
render(<App />, document.body);
document.body.addEventListener(
  'keydown',
  onKeys({
    'Mod+f': openFind,
    // VS Code would give these to the tab's document, and never to the field that has the focus.
    'Mod+z': () => void document.execCommand('undo'),
    'Mod+Shift+z': () => void document.execCommand('redo'),
    'Mod+y': () => void document.execCommand('redo'),
    Escape: () => loaded.peek() && (inTurn.peek() || isSending()) && !readOnly.peek() && tell('interrupt', {}),
  }),
);

listen(handle);
void subscribe().then(focusIfNothingIs);
