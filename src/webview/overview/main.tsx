import { signal } from '@preact/signals';
import { type JSX, render } from 'preact';
import { followChanges, listen } from '../controls/bridge.ts';
import { Button } from '../controls/Button.tsx';
import { forgetOld } from '../controls/kept.ts';
import { BottomBar, Notice, TopBar } from './Bars.tsx';
import { Columns, KeyList, PromptMany, Snooze } from './dialogs.tsx';
import { Inbox } from './Inbox.tsx';
import { listenToKeys } from './keys.ts';
import { MapFace } from './Map.tsx';
import { Peek } from './Peek.tsx';
import { StartMany } from './StartMany.tsx';
import { asking, data, dialog, reload, tell, time } from './state.ts';
import { Table } from './Table.tsx';
import './styles/index.css';

const AGES_MS = 20_000;
/** The height of the two bars. */
const BARS_HEIGHT = 68;

const size = signal({ width: window.innerWidth, height: window.innerHeight });

function Face(): JSX.Element {
  const [{ face, isEmpty, map }, { width, height }] = [data.value!, size.value];
  if (isEmpty && !map?.past)
    return (
      <p class="nothing" role="status">
        No sessions yet. Those that you start in a terminal appear here too.
        <Button primary onClick={() => tell('newSession', {})}>
          New Session
        </Button>
      </p>
    );
  return face === 'inbox' ? (
    <Inbox />
  ) : face === 'table' ? (
    <Table width={width} />
  ) : (
    <MapFace width={width} height={height - BARS_HEIGHT} />
  );
}

function Dialogs(): JSX.Element | null {
  const dialogs = {
    keys: <KeyList />,
    startMany: <StartMany />,
    snooze: <Snooze />,
    prompt: <PromptMany />,
    columns: <Columns width={size.value.width} />,
  };
  return dialog.value && dialogs[dialog.value];
}

function App(): JSX.Element {
  return (
    <div class="overview">
      {data.value && <TopBar />}
      <main aria-busy={!data.value}>
        {data.value && (
          <>
            <Face />
            <Peek />
          </>
        )}
      </main>
      <Notice />
      {data.value && <BottomBar />}
      <Dialogs />
    </div>
  );
}

void reload();
followChanges((shownAgain) => {
  // While nobody looked, tiles that have stopped could fold without moving anything under the eye.
  if (shownAgain) asking.held = [];
  if (time.peek() === undefined) void reload();
}, AGES_MS);
listen(({ type }) => type === 'asked' && reload());
window.addEventListener(
  'resize',
  () => window.innerWidth && (size.value = { width: window.innerWidth, height: window.innerHeight }),
);
listenToKeys();
render(<App />, document.body);
setTimeout(forgetOld, AGES_MS);
