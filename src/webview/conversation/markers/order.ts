// Finding markers by their place in the conversation.
import { byPosition, type PlacedMarker } from '../../../extension/protocol/markers.ts';

/**
 * The marker after, or before, the place of the view. `from` is the marker that the view is at, or else a position.
 * Wraps around, and passes over markers whose message is gone.
 */
export function neighbour(
  markers: PlacedMarker[],
  from: { id: string } | { position: number },
  step: 1 | -1,
): PlacedMarker | undefined {
  const placed = markers.filter(({ position }) => typeof position === 'number').toSorted(byPosition);
  if ('id' in from)
    return placed.at(
      (Math.max(
        placed.findIndex(({ id }) => id === from.id),
        step > 0 ? -1 : 0,
      ) +
        step) %
        placed.length,
    );
  return step > 0
    ? (placed.find(({ position }) => position! >= from.position) ?? placed[0])
    : (placed.findLast(({ position }) => position! <= from.position) ?? placed.at(-1));
}

/** The marker whose stretch holds a position: a range that covers it, or else the last point at or before it. */
export function markerAt(markers: PlacedMarker[], at: number): PlacedMarker | undefined {
  return markers.findLast(
    ({ position, endPosition }) => typeof position === 'number' && position <= at && at <= (endPosition ?? Infinity),
  );
}
