import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { KIND_NAMES, kindOf, MARKER_KINDS, type PlacedMarker } from '../../../extension/protocol/markers.ts';
import { ago, count, hasWords } from '../../../extension/protocol/text.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { focusOnMount, onKeys } from '../../controls/keys.ts';
import { Select } from '../../controls/Select.tsx';
import { focusComposer } from '../composer/draft.ts';
import { tell } from '../host.ts';
import { sessionKey, view } from '../state.ts';
import { deleteMarker, editMarker, openMarkerForm, selectedIds } from './actions.ts';
import { cssColorOf } from './color.ts';
import { current, filtered, goToMarker, kindFilter, listOpen, stepMarker } from './navigate.ts';

const SHOWN = 200;
const KIND_OPTIONS = [
  { value: 'all', label: 'All kinds' },
  ...KIND_NAMES.map((value) => ({ value, label: MARKER_KINDS[value].label })),
];

function Item({ marker }: { marker: PlacedMarker }): JSX.Element {
  const { id, kind, name, body, color, createdAt, position, excerpt, endMessageId } = marker;
  const facts = [
    MARKER_KINDS[kind].label,
    endMessageId && 'range',
    ago(Date.parse(createdAt), Date.now()),
    marker.createdBy === 'agent' && 'by the agent',
    position === null && 'unresolved',
  ];
  return (
    <li
      class={current.value?.id === id ? 'current' : undefined}
      style={{ '--marker': cssColorOf(color) }}
      data-vscode-context={JSON.stringify({
        webviewSection: 'marker',
        sessionKey: sessionKey.value,
        markerId: id,
        preventDefaultContextMenuItems: true,
      })}
    >
      <Icon name={MARKER_KINDS[kind].icon} />
      <button type="button" class="grow marker-item" title={excerpt} onClick={() => goToMarker(marker)}>
        <span class="ellipsis">{name}</span>
        <span class="ellipsis small">{facts.filter(Boolean).join(' · ')}</span>
        {(body ?? (position === null && `“${excerpt}”`)) && <span class="note small">{body ?? `“${excerpt}”`}</span>}
      </button>
      <span class="tools">
        <IconButton icon="edit" label="Edit Marker" onClick={() => editMarker(marker)} />
        <IconButton icon="trash" label="Delete Marker" onClick={() => deleteMarker(marker)} />
        <IconButton
          icon="ellipsis"
          label="Use Marker…"
          onClick={() => tell('run', { action: 'markerActions', markerId: id })}
        />
      </span>
    </li>
  );
}

function moveFocus(step: number): void {
  const items = [...document.querySelectorAll<HTMLElement>('.marker-list :is(input, .marker-item)')];
  items[items.indexOf(document.activeElement as HTMLElement) + step]?.focus();
}

function List(): JSX.Element {
  const [text, setText] = useState('');
  const found = filtered.value.filter(({ name, body, excerpt }) => hasWords([name, body, excerpt], text));
  const close = (): void => {
    listOpen.value = false;
    focusComposer();
  };
  const arrows = onKeys({ ArrowDown: () => moveFocus(1), ArrowUp: () => moveFocus(-1) });
  return (
    <section class="marker-list popover" aria-label="Markers" onKeyDown={onKeys({ Escape: close })}>
      <div class="line">
        <input
          class="field"
          ref={focusOnMount}
          aria-label="Search markers"
          placeholder="Search markers"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => [arrows(event), onKeys({ Enter: () => found[0] && goToMarker(found[0]) })(event)]}
        />
        <Select
          label="Kind"
          value={kindFilter.value ?? 'all'}
          options={KIND_OPTIONS}
          onChange={(kind) => (kindFilter.value = kind === 'all' ? null : kindOf(kind))}
        />
        <IconButton icon="markdown" label="Export Markers" onClick={() => tell('run', { action: 'exportMarkers' })} />
        <IconButton icon="close" label="Close markers" hint="Escape" onClick={close} />
      </div>
      <ul onKeyDown={arrows}>
        {found.slice(0, SHOWN).map((marker) => (
          <Item key={marker.id} marker={marker} />
        ))}
      </ul>
      {found.length > SHOWN && (
        <p class="small">{count(found.length - SHOWN, 'more marker')}. Search to narrow the list.</p>
      )}
      {!found.length && (
        <p class="small">
          {view.markers.value.length ? 'No marker matches.' : 'No markers yet. Press M on a message, or type /marker.'}
        </p>
      )}
    </section>
  );
}

export const MarkerList = (): JSX.Element | null => (listOpen.value ? <List /> : null);

/** Previous, the marker that the view is in, and Next. */
export function MarkerTools(): JSX.Element {
  const [marker, any] = [current.value, view.markers.value.length > 0];
  return (
    <>
      {selectedIds.value.length > 1 && (
        <button type="button" class="link-button" onClick={() => openMarkerForm(undefined)}>
          Mark Range
        </button>
      )}
      {any && <IconButton icon="chevron-up" label="Previous Marker" onClick={() => stepMarker(-1)} />}
      {any && <IconButton icon="chevron-down" label="Next Marker" onClick={() => stepMarker(1)} />}
      <button
        type="button"
        class="current-marker line"
        title="Markers"
        aria-expanded={listOpen.value}
        style={{ '--marker': marker && cssColorOf(marker.color) }}
        onClick={() => (listOpen.value = !listOpen.value)}
      >
        <Icon name={marker ? MARKER_KINDS[marker.kind].icon : 'bookmark'} />
        <span class="hidden-label">Markers</span>
        {any && <span class="ellipsis">{marker?.name ?? view.markers.value.length}</span>}
        {kindFilter.value && <Icon name="filter-filled" />}
      </button>
    </>
  );
}
