import { computed, signal } from '@preact/signals';
import { MARKER_KINDS, type PlacedMarker } from '../../../extension/protocol/markers.ts';
import { ask, notice, showError, tell } from '../host.ts';
import { messages, view } from '../state.ts';
import { focusedKey } from '../transcript/navigation.ts';

/** What the marker form is open for. */
export const form = signal<{ messageId: string; endMessageId?: string; editing?: PlacedMarker } | null>(null);

const NONE: string[] = [];
const selection = signal<{ from: string; to: string } | null>(null);

/** The messages that are selected for a range, in order. */
export const selectedIds = computed(() => {
  if (!selection.value) return NONE;
  const ids = messages.value.map(({ id }) => id);
  const ends = [ids.indexOf(selection.value.from), ids.indexOf(selection.value.to)];
  return ends.includes(-1) ? NONE : ids.slice(Math.min(...ends), Math.max(...ends) + 1);
});

export function extendSelection(from: string | undefined, to: string | undefined): void {
  if (to) selection.value = { from: selection.value?.from ?? from ?? to, to };
}

/** True if there was one. */
export function clearSelection(): boolean {
  const had = selection.value !== null;
  selection.value = null;
  return had;
}

/** Shift+click selects from the focused message to this one. */
export function clickToSelect(event: MouseEvent, id: string): void {
  const from = document.activeElement?.closest('.row')?.querySelector<HTMLElement>('[data-message-id]')
    ?.dataset.messageId;
  if (event.button !== 0 || (event.target as Element).closest('.actions')) return;
  if (!event.shiftKey || !from || !focusedKey.peek() || from === id) return void clearSelection();
  event.preventDefault();
  extendSelection(from, id);
}

/** The messages that are selected, or that the selected text runs through. */
function selectedRange(): string[] {
  const text = getSelection();
  const touched =
    text && !text.isCollapsed
      ? [...document.querySelectorAll<HTMLElement>('[data-message-id]')].filter((element) =>
          text.containsNode(element, true),
        )
      : [];
  return selectedIds.peek().length ? selectedIds.peek() : touched.map(({ dataset }) => dataset.messageId ?? '');
}

/** With several messages selected, the marker is a range over them. */
export function openMarkerForm(messageId: string | undefined): void {
  const range = selectedRange();
  if (range.length > 1) form.value = { messageId: range[0]!, endMessageId: range.at(-1) };
  else if (messageId) form.value = { messageId };
  else showError('There is no message to mark yet.');
}

const adding = new Set<string>();

/** A second checkpoint on one message would say nothing more. */
export function addCheckpoint(messageId: string | undefined): void {
  const has = view.markers
    .peek()
    .some((marker) => marker.messageId === messageId && marker.name === MARKER_KINDS.checkpoint.label);
  if (!messageId || has || adding.has(messageId)) return;
  adding.add(messageId);
  ask('createMarker', { kind: 'checkpoint', messageId })
    .catch(showError)
    .finally(() => adding.delete(messageId));
}

export function deleteMarker({ id, name }: PlacedMarker): void {
  const action = { label: 'Undo', run: () => tell('restoreMarker', { id }) };
  ask('deleteMarker', { id }).then(() => (notice.value = { text: `Deleted the marker “${name}”.`, action }), showError);
}

export const editMarker = (marker: PlacedMarker): void =>
  void (form.value = { messageId: marker.messageId, editing: marker });
