import type { JSX } from 'preact';
import { memo } from 'preact/compat';
import { useLayoutEffect } from 'preact/hooks';
import { type Lane, type Lanes, relationOf, topicOf } from '../../extension/protocol/map.ts';
import type { Brief } from '../../extension/protocol/overview.ts';
import type { Mood } from '../../extension/protocol/status.ts';
import { baseName, count } from '../../extension/protocol/text.ts';
import { Icon } from '../controls/Icon.tsx';
import { run } from './acting.ts';
import { useFewAtATime } from './fewAtATime.ts';
import { peek, tick } from './keys.ts';
import { State } from './State.tsx';
import { agentOf, asking, current, data, peeks, projectName, select, ticked, view } from './state.ts';
import { openFold } from './tiles.ts';
import { TILE_GAP, tileSize } from './tileSize.ts';
import { classes } from './words.ts';

const OPENED_AT_A_TIME = 30;
/** Building more tiles than this in one frame would make a key in the filter lag. */
const BUILT_AT_A_TIME = 32;
/** The width of the projects' names, with the page's margins, and the height of the line of folded projects. */
const [NAMES_WIDTH, NARROW, QUIET_HEIGHT] = [136, 560, 34];
/** From this width on, the names get so much more. */
const [WIDE, MORE_FOR_NAMES] = [1300, 40];
const FOLD_WORDS: Record<Mood, string> = {
  waiting: 'waiting',
  failed: 'failed',
  working: 'working',
  finished: 'finished',
  later: 'later',
  idle: 'idle',
  unknown: 'unknown',
  stopped: 'stopped',
};

interface TileProps {
  session: Brief;
  /** How it is related to the current session. */
  relation?: string;
  /** It shares its topic with the tile before it, or after it. */
  joins: [before: boolean, after: boolean];
  isCurrent: boolean;
  isTicked: boolean;
  takesFocus: boolean;
  /** Changes often enough to keep the age true. */
  clock: number;
}

const Tile = memo(
  ({ session, relation, joins: [before, after], isCurrent, isTicked, takesFocus }: TileProps): JSX.Element => {
    const { key, title, mood, doing, archived, check, unlanded } = session;
    const obstacle = check?.passed === false && (check.label === 'Failed' ? 'Check failed' : check.label);
    const remark = obstacle || (unlanded && 'Not landed');
    const [agent, topic] = [agentOf(session.agent), topicOf(session)];
    const click = ({ ctrlKey, metaKey, shiftKey, detail }: MouseEvent): void => {
      select(key);
      if (ctrlKey || metaKey || shiftKey) tick(key);
      else if (detail === 1) peek(true);
    };
    return (
      <button
        type="button"
        class={classes(
          'tile',
          mood,
          unlanded && 'unlanded',
          isCurrent && 'current',
          relation && 'related',
          before && 'joins-before',
          after && 'joins-after',
        )}
        data-key={key}
        tabIndex={takesFocus ? 0 : -1}
        aria-pressed={isTicked}
        title={[title, [agent.label, topic, remark].filter(Boolean).join(' · '), doing].filter(Boolean).join('\n')}
        onFocus={() => isCurrent || select(key)}
        onClick={click}
        onDblClick={() => run('openSession', key)}
      >
        <span class="line">
          {isTicked && <Icon name="pass-filled" />}
          <span class="ellipsis grow title">{title}</span>
          {obstacle && <Icon name="warning" />}
          {unlanded && !obstacle && <Icon name="git-merge" />}
          <Icon name={archived ? 'archive' : agent.icon} />
        </span>
        <span class="line">
          <State session={session} now={Date.now()} />
          <span class={classes('ellipsis', relation ? 'relation' : 'topic')}>
            {relation ?? topic?.replace(/^muster\//, '')}
          </span>
        </span>
        <span class="doing">{doing}</span>
        <span class="hidden-label">{[agent.label, archived && 'archived', remark].filter(Boolean).join(', ')}</span>
      </button>
    );
  },
  (before, after) => JSON.stringify(before) === JSON.stringify(after),
);

const foldedWords = ({ folded }: Lane<Brief>): string[] =>
  Object.entries(folded).map(([mood, number]) => `${number.toLocaleString('en')} ${FOLD_WORDS[mood as Mood]}`);

/** "9 working". What needs the person already stands out by its colour. */
function summaryOf({ sessions }: Lane<Brief>): string {
  const running = sessions.filter(({ mood }) => mood === 'working').length;
  return running ? `${running} working` : '';
}

function Fold({ lane }: { lane: Lane<Brief> }): JSX.Element {
  const [words, isOpen] = [foldedWords(lane), !!asking.opened[lane.id]];
  const total = Object.values(lane.folded).reduce((a, b) => a + b, 0);
  return (
    <span class="line fold">
      {total > 0 && (
        <button
          type="button"
          class="ellipsis"
          aria-expanded={false}
          title={`Show more of ${projectName(lane)}: ${words.join(', ')}`}
          data-fold={lane.id}
          onClick={() => void openFold(lane.id, OPENED_AT_A_TIME)}
        >
          {words.length > 1 || isOpen ? `${total.toLocaleString('en')} more` : `+ ${words[0]}`}
        </button>
      )}
      {isOpen && (
        <button type="button" aria-expanded onClick={() => void openFold(lane.id, 0)}>
          Fold
        </button>
      )}
    </span>
  );
}

type Room = { width: number; height: number };

export function MapFace(room: Room): JSX.Element {
  const { drawing, past } = data.value!.map!;
  if (!drawing?.lanes.length)
    return (
      <p class="nothing" role="status">
        {!drawing
          ? 'Not observed. Muster was not watching at this time.'
          : view.value.text || view.value.quick
            ? 'No session fits the filter.'
            : past
              ? 'There were no sessions.'
              : 'No sessions to show.'}
      </p>
    );
  return <Drawing drawing={drawing} {...room} />;
}

function Drawing({ drawing, width, height }: Room & { drawing: Lanes<Brief> }): JSX.Element {
  const { map, at, namesakes } = data.value!;
  const { past, tasks } = map!;
  const [lanes, quiet] = [
    drawing.lanes.filter(({ sessions }) => sessions.length),
    drawing.lanes.filter(({ sessions }) => !sessions.length),
  ];
  // What the person has opened makes the page longer, and leaves the tiles their size.
  const counts = lanes.map(({ id, sessions }) =>
    asking.opened[id] ? sessions.filter(({ key }) => asking.held.includes(key)).length : sessions.length,
  );
  const names = NAMES_WIDTH + (width < WIDE ? 0 : MORE_FOR_NAMES);
  const size = tileSize(counts, width - (width < NARROW ? 24 : names), height - (quiet.length ? QUIET_HEIGHT : 0) - 4);
  const all = lanes.flatMap(({ sessions }) => sessions);
  const chosen = all.find(({ key }) => key === current.value);
  const screenful = size.columns * Math.ceil(height / (size.height + TILE_GAP));
  const built = useFewAtATime(
    (chosen ? [chosen, ...all] : all).map(({ key }) => key),
    screenful + 1,
    BUILT_AT_A_TIME,
  );
  useLayoutEffect(
    () => document.querySelector('.tile.current')?.scrollIntoView({ block: 'nearest' }),
    [chosen?.key, width, peeks.value],
  );
  return (
    <div
      class={classes('map', size.name, width < NARROW && 'narrow', past && 'past')}
      style={{
        '--names': `${names - 24}px`,
        '--columns': size.columns,
        '--height': `${size.height}px`,
        '--gap': `${TILE_GAP}px`,
      }}
    >
      {lanes.map((lane) => (
        <section key={lane.id} class="lane" aria-label={projectName(lane)}>
          <div class="lane-name">
            <h2 title={[lane.project, lane.host, tasks[lane.id]].filter(Boolean).join('\n')}>
              <span class="ellipsis">{baseName(lane.project)}</span>
              {namesakes[lane.id] && <span class="ellipsis above">({namesakes[lane.id]})</span>}
            </h2>
            {lane.host && (
              <span class="line muted">
                <Icon name="remote" />
                <span class="ellipsis">{lane.host}</span>
              </span>
            )}
            {size.height >= 48 && !past && <span class="line muted">{summaryOf(lane)}</span>}
            <Fold lane={lane} />
            {tasks[lane.id] && <span class="muted tasks">{tasks[lane.id]}</span>}
          </div>
          <div class="tiles">
            {lane.sessions.map((session, index, own) => {
              if (!built.has(session.key)) return <span key={session.key} data-key={session.key} />;
              const shares = (other: Brief | undefined): boolean =>
                !!other && !!topicOf(session) && topicOf(other) === topicOf(session);
              const joins: TileProps['joins'] = [
                index % size.columns > 0 && shares(own[index - 1]),
                (index + 1) % size.columns > 0 && shares(own[index + 1]),
              ];
              return (
                <Tile
                  key={session.key}
                  session={session}
                  joins={joins}
                  relation={chosen && relationOf(session, chosen)}
                  isCurrent={session === chosen}
                  isTicked={ticked.value.has(session.key)}
                  takesFocus={session === (chosen ?? all[0])}
                  clock={Math.floor(at / 20_000)}
                />
              );
            })}
          </div>
        </section>
      ))}
      {quiet.length > 0 && (
        <p class="quiet" role="group" aria-label="Other projects">
          {quiet.map((lane) => (
            <button
              key={lane.id}
              type="button"
              aria-expanded={false}
              data-fold={lane.id}
              onClick={() => void openFold(lane.id, OPENED_AT_A_TIME)}
            >
              {projectName(lane)} <span class="muted">{foldedWords(lane).join(', ')}</span>
            </button>
          ))}
          {drawing.moreProjects > 0 && (
            <span class="muted">and {count(drawing.moreProjects, 'older project')}, which the filter finds</span>
          )}
        </p>
      )}
    </div>
  );
}
