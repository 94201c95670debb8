// The bars above and below the three faces.
import type { JSX } from 'preact';
import { type BulkAction, FACES, GROUPS, QUICK_FILTERS, type QuickFilter } from '../../extension/protocol/overview.ts';
import { ago, capitalized, count } from '../../extension/protocol/text.ts';
import { Icon, IconButton } from '../controls/Icon.tsx';
import { MOD, onKeys } from '../controls/keys.ts';
import { Select } from '../controls/Select.tsx';
import { act } from './acting.ts';
import { focusFace, showFace } from './navigation.ts';
import { hints } from './hints.ts';
import { Rewind } from './Rewind.tsx';
import { Key } from './State.tsx';
import {
  type Choices,
  choices,
  choose,
  data,
  dialog,
  filterBy,
  lines,
  notice,
  reload,
  showError,
  ticked,
  time,
  view,
} from './state.ts';
import { classes, fullTime } from './words.ts';

const QUICK: Record<QuickFilter, { label: string; past?: string; hint: string; icon: string }> = {
  needsMe: { label: 'Needs you', past: 'Needed you', hint: 'Waits for you, or has failed', icon: 'bell-dot' },
  running: { label: 'Working', past: 'Were working', hint: 'In a turn', icon: 'play-circle' },
  finished: { label: 'Finished', hint: 'Finished since you last looked', icon: 'check' },
  ready: {
    label: 'Ready to land',
    hint: 'Its worktree has work, no conflict with its base, and no failed check',
    icon: 'git-merge',
  },
  silent: { label: 'Silent', hint: 'In a turn, with no message for ten minutes', icon: 'mute' },
};
const NAMED = 3;

const toResults = (): void => void reload().then(() => setTimeout(focusFace));

export function TopBar(): JSX.Element {
  const { face, text, quick } = view.value;
  const { counts = {}, map } = data.value ?? {};
  const chips = QUICK_FILTERS.filter(
    (name) => name === quick || (counts[name] && (face !== 'inbox' || (name !== 'running' && name !== 'silent'))),
  );
  return (
    <header class="top">
      <h1 class="hidden-label">Overview</h1>
      <div class="faces" role="group" aria-label="Show as">
        {FACES.map((name) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === face}
            title={`${capitalized(name)} (${name[0]!.toUpperCase()})`}
            onClick={() => void showFace(name).then(focusFace, showError)}
          >
            {capitalized(name)}
          </button>
        ))}
      </div>
      <div class="chips" role="group" aria-label="Quick filters">
        {chips.map((name) => (
          <button
            key={name}
            type="button"
            class={classes('chip', name)}
            aria-pressed={name === quick}
            title={map?.past ? undefined : QUICK[name].hint}
            onClick={() => filterBy({ quick: name === quick ? undefined : name })}
          >
            <Icon name={QUICK[name].icon} />
            <span class="label">{(map?.past && QUICK[name].past) || QUICK[name].label}</span>
            <strong>{(counts[name] ?? 0).toLocaleString('en')}</strong>
          </button>
        ))}
      </div>
      <div class="line end">
        <input
          class="field filter"
          type="search"
          aria-label="Filter"
          placeholder="Filter (/)"
          maxLength={200}
          value={text}
          onInput={({ currentTarget }) => filterBy({ text: currentTarget.value })}
          onKeyDown={onKeys({ Enter: toResults, ArrowDown: toResults })}
        />
        <button type="button" class="chip" title="Start Many… (Shift+S)" onClick={() => (dialog.value = 'startMany')}>
          <Icon name="add" />
          <span class="label">Start Many…</span>
        </button>
      </div>
    </header>
  );
}

/** What came of the last action. */
export function Notice(): JSX.Element | null {
  if (!notice.value) return null;
  const { text, isError, refused = [], remarks = [], undo } = notice.value;
  return (
    <div class="notice" role={isError || refused.length ? 'alert' : 'status'}>
      <div class="grow scrolls" tabIndex={refused.length ? 0 : undefined}>
        <p class={isError ? 'error-text' : undefined}>{text}</p>
        {[...refused, ...remarks].map(({ reason, titles }, index) => (
          <p key={reason}>
            {titles.length}
            {index < refused.length && ' refused'}: {reason}{' '}
            <span class="muted" title={titles.join('\n')}>
              {titles.slice(0, NAMED).join(', ')}
              {titles.length > NAMED && ', …'}
            </span>
          </p>
        ))}
      </div>
      {undo && (
        <button type="button" class="hint" onClick={undo}>
          <Key name={`${MOD}+Z`} />
          Undo
        </button>
      )}
      <IconButton icon="close" label="Close" hint="Esc" onClick={() => (notice.value = null)} />
    </div>
  );
}

function Ticked(): JSX.Element {
  const offer = (action: BulkAction, label: string, key?: string): JSX.Element => (
    <button
      type="button"
      class="hint"
      onClick={() => (action === 'prompt' ? (dialog.value = action) : void act(action))}
    >
      {key && <Key name={key} />}
      {label}
    </button>
  );
  return (
    <div class="hints ticked grow" role="group" aria-label="Ticked sessions">
      <strong>{ticked.value.size.toLocaleString('en')} ticked</strong>
      {offer('prompt', 'Prompt…', 'R')}
      {offer('interrupt', 'Interrupt', '.')}
      {offer('continue', 'Continue', 'C')}
      {offer('land', 'Land…', 'L')}
      {offer('archive', 'Archive', 'E')}
      {lines.value.some((line) => line.type === 'session' && line.session.archived && ticked.value.has(line.id)) &&
        offer('unarchive', 'Unarchive')}
    </div>
  );
}

function Sources(): JSX.Element {
  const { sources, readAt, problems, scripted, at, map } = data.value!;
  if (map?.past)
    return (
      <span class="line stamp">
        <Icon name="history" />
        The past: {fullTime(map.past)}
      </span>
    );
  return (
    <details class="sources">
      <summary class={problems.length ? 'error-text' : 'muted'}>
        {problems.length
          ? `${count(problems.length, 'source')} could not be read`
          : readAt
            ? `Read ${ago(readAt, at)}`
            : 'Still reading'}
      </summary>
      <div class="popover">
        {[
          ...problems,
          ...sources,
          ...(scripted ? [`${count(scripted, 'scripted run is', 'scripted runs are')} not shown.`] : []),
        ].map((line) => (
          <p key={line}>{line}</p>
        ))}
      </div>
    </details>
  );
}

export function BottomBar(): JSX.Element {
  const { face, map } = data.value!;
  return (
    <footer class="bottom">
      {ticked.value.size > 0 ? (
        <Ticked />
      ) : map ? (
        <Rewind spans={map.spans} />
      ) : (
        <div class="hints grow muted">
          {hints(face).map(([key, does]) => (
            <span key={key} class="hint">
              <Key name={key} />
              {does}
            </span>
          ))}
        </div>
      )}
      {face === 'table' && !ticked.value.size && (
        <>
          <Select
            label="Group"
            value={choices.value.group}
            options={GROUPS.map((value) => ({ value, label: value === 'none' ? 'No groups' : `By ${value}` }))}
            onChange={(group) => choose({ group: group as Choices['group'] })}
          />
          <button type="button" class="select" onClick={() => (dialog.value = 'columns')}>
            Columns…
          </button>
        </>
      )}
      <Sources />
      {time.value === undefined && (
        <button type="button" class="hint muted" onClick={() => (dialog.value = 'keys')}>
          <Key name="?" />
          Keys
        </button>
      )}
    </footer>
  );
}
