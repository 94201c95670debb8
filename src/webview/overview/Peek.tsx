import type { JSX } from 'preact';
import type { Brief } from '../../extension/protocol/overview.ts';
import { topicOf } from '../../extension/protocol/map.ts';
import { Button } from '../controls/Button.tsx';
import { IconButton } from '../controls/Icon.tsx';
import { run } from './acting.ts';
import { DetailPane } from './DetailPane.tsx';
import { focusFace } from './navigation.ts';
import { State } from './State.tsx';
import { agentOf, current, data, detail, peeks } from './state.ts';
import { classes, fullTime, projectName } from './words.ts';

function Past({ session, at }: { session: Brief; at: number }): JSX.Element {
  const close = (): void => {
    peeks.value = false;
    focusFace();
  };
  return (
    <section class="detail" aria-label="Selected session">
      <header>
        <div class="line">
          <State session={session} now={at} />
          <span class="grow muted">on {fullTime(at)}</span>
          <IconButton icon="close" label="Close Details" onClick={close} />
        </div>
        <h2>{session.title}</h2>
        <p class="muted">
          {[agentOf(session.agent).label, projectName(session), topicOf(session)].filter(Boolean).join(' · ')}
        </p>
      </header>
      <p class="muted">These actions apply to the session as it is now.</p>
      <div class="buttons">
        <Button onClick={() => run('openSession')}>Open</Button>
        <Button onClick={() => run('return')}>Return</Button>
      </div>
    </section>
  );
}

/** The current session's details over the table or the map, on the side where they do not cover its tile. */
export function Peek(): JSX.Element | null {
  const { map, face } = data.value!;
  if (face === 'inbox' || !peeks.value || !current.value) return null;
  const then =
    map?.past && map.drawing?.lanes.flatMap(({ sessions }) => sessions).find(({ key }) => key === current.value);
  if (map?.past ? !then : !detail.value) return null;
  const tile = document.querySelector(`.tile[data-key="${CSS.escape(current.value)}"]`)?.getBoundingClientRect();
  return (
    <aside class={classes('peek popover', tile && tile.left + tile.right > window.innerWidth * 1.1 && 'left')}>
      {then ? <Past session={then} at={map.past!} /> : <DetailPane key={current.value} detail={detail.value!} />}
    </aside>
  );
}
