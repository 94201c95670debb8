import type { CSSProperties, JSX } from 'preact';
import type { Brief } from '../../extension/protocol/overview.ts';
import { topicOf } from '../../extension/protocol/map.ts';
import { Button } from '../controls/Button.tsx';
import { IconButton } from '../controls/Icon.tsx';
import { run } from './acting.ts';
import { DetailPane } from './DetailPane.tsx';
import { focusFace } from './navigation.ts';
import { State } from './State.tsx';
import { agentOf, current, data, detail, peeks, projectName } from './state.ts';
import { fullTime } from './words.ts';

/** The width of the details with their margin, and their distance from a tile above or below. */
const [WIDTH, GAP] = [412, 8];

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

/** Beside the tile, or where a narrow map has no room for that, above or below it. */
function placeClearOf(tile: DOMRect | undefined): CSSProperties {
  const room = document.querySelector('main')?.getBoundingClientRect();
  if (!tile || !room) return {};
  const [left, right] = [tile.left - room.left, room.right - tile.right];
  if (Math.max(left, right) >= WIDTH) return right < Math.max(WIDTH, left / 1.5) ? { left: 12, right: 'auto' } : {};
  const [above, below] = [tile.top - room.top, room.bottom - tile.bottom];
  const maxHeight = Math.min(room.height, Math.max(above, below)) - 2 * GAP;
  const offset = room.height - maxHeight - GAP;
  return above > below ? { top: 'auto', bottom: offset, maxHeight } : { top: offset, maxHeight };
}

/** The current session's details over the table or the map, where they do not cover its tile. */
export function Peek(): JSX.Element | null {
  const { map, face } = data.value!;
  if (face === 'inbox' || !peeks.value || !current.value) return null;
  const then =
    map?.past && map.drawing?.lanes.flatMap(({ sessions }) => sessions).find(({ key }) => key === current.value);
  if (map?.past ? !then : !detail.value) return null;
  const tile = document.querySelector(`.tile[data-key="${CSS.escape(current.value)}"]`)?.getBoundingClientRect();
  return (
    <aside class="peek popover" style={placeClearOf(tile)}>
      {then ? <Past session={then} at={map.past!} /> : <DetailPane key={current.value} detail={detail.value!} />}
    </aside>
  );
}
