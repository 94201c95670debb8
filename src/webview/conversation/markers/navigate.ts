import { computed, signal } from '@preact/signals';
import type { MarkerKind, PlacedMarker } from '../../../extension/protocol/markers.ts';
import { showError } from '../host.ts';
import { view } from '../state.ts';
import { inView, jump, spotlight } from '../transcript/navigation.ts';
import { cssColorOf } from './color.ts';
import { markerAt, neighbour } from './order.ts';

export const listOpen = signal(false);
/** Applies to the list, and to Previous and Next. */
export const kindFilter = signal<MarkerKind | null>(null);
export const filtered = computed(() =>
  view.markers.value.filter(({ kind }) => !kindFilter.value || kind === kindFilter.value),
);

const landedOn = signal<string | null>(null);
let landing = 0;

/** The marker that the last jump went to, for as long as it is in view. */
const landed = computed(() => {
  const marker = view.markers.value.find(({ id }) => id === landedOn.value);
  const { first, last } = inView.value;
  return typeof marker?.position === 'number' &&
    spotlight.value?.id === marker.messageId &&
    marker.position >= first - 1 &&
    marker.position <= last
    ? marker
    : undefined;
});

/** The marker that the view is in. */
export const current = computed(
  () =>
    landed.value ?? markerAt(view.markers.value, inView.value.first) ?? markerAt(view.markers.value, inView.value.last),
);

export function goToMarker({ id, messageId, color, name }: PlacedMarker): void {
  landedOn.value = id;
  landing++;
  jump({ id: messageId }, cssColorOf(color))
    .then((found) => found || showError(`The message of “${name}” is no longer in the conversation.`), showError)
    .finally(() => requestAnimationFrame(() => landing--));
}

export function stepMarker(step: 1 | -1): void {
  const at = landing ? view.markers.peek().find(({ id }) => id === landedOn.peek()) : landed.peek();
  const inList = at && filtered.peek().includes(at);
  const from = inList
    ? { id: at.id }
    : { position: at ? at.position! + step : inView.peek()[step > 0 ? 'first' : 'last'] };
  const next = neighbour(filtered.peek(), from, step);
  if (next) goToMarker(next);
  else
    showError(kindFilter.peek() ? `There is no ${kindFilter.peek()} marker to go to.` : 'There is no marker to go to.');
}
