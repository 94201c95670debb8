import { effect } from '@preact/signals';
import { type JSX, render } from 'preact';
import { listen } from '../controls/bridge.ts';
import { Icon } from '../controls/Icon.tsx';
import { Details } from './Details.tsx';
import { Header } from './Header.tsx';
import { Picture } from './Picture.tsx';
import { Rewind } from './Rewind.tsx';
import { clockTime, data, failure, filter, redraw, selected, time } from './state.ts';
import './map.css';

const AGES_MS = 30_000;

function App(): JSX.Element {
  if (!data.value)
    return (
      <main class="nothing" aria-busy={!failure.value}>
        {failure.value}
      </main>
    );
  const { drawing, past, at, spans } = data.value;
  const session = drawing?.sessions.find(({ key }) => key === selected.value);
  const filtered = Object.values(filter.value).some(Boolean);
  return (
    <div class="map">
      <Header data={data.value} />
      <main class={past ? 'past' : undefined}>
        {drawing?.projects.length ? (
          <Picture drawing={drawing} />
        ) : (
          <p class="nothing">
            {!drawing
              ? 'Not observed. Muster was not watching at this time.'
              : filtered
                ? 'No session fits the filter.'
                : 'No sessions yet.'}
          </p>
        )}
        {past && (
          <p class="stamp line">
            <Icon name="history" />
            The past: {clockTime(at)}
          </p>
        )}
        {session && <Details session={session} />}
        {failure.value && (
          <p class="failure popover error-text" role="alert">
            {failure.value}
          </p>
        )}
      </main>
      <Rewind spans={spans} />
    </div>
  );
}

const renew = (): void => void (time.peek() === undefined && !document.hidden && redraw());
listen(renew);
setInterval(renew, AGES_MS);
effect(() => {
  void [filter.value, time.value];
  failure.value = null;
  void redraw();
});
render(<App />, document.body);
