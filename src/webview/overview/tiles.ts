// Moving among the map's tiles.
import { asking, current, data, reload, select } from './state.ts';

/** The tiles, and the places of those that are still to be built. */
const tilesNow = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>('.tiles > *')];

const keysIn = (laneId: string): string[] =>
  data
    .peek()
    ?.map?.drawing?.lanes.find(({ id }) => id === laneId)
    ?.sessions.map(({ key }) => key) ?? [];

/** A selected tile is built at the next render, so the focus waits for that. */
function goToTile(key: string): void {
  select(key);
  setTimeout(() => document.querySelector<HTMLElement>('.tile.current')?.focus());
}

/** Shows `more` of a project's folded sessions, or with 0 none. The keys go on from the first new tile, or from the fold. */
export async function openFold(id: string, more: number): Promise<void> {
  const before = new Set(keysIn(id));
  asking.opened = { ...asking.opened, [id]: more && Math.min(900, (asking.opened[id] ?? 0) + more) };
  await reload();
  const first = keysIn(id).find((key) => !before.has(key));
  if (first) return goToTile(first);
  setTimeout(() => document.querySelector<HTMLElement>(`[data-fold="${CSS.escape(id)}"]`)?.focus());
}

export function goToEndOfMap(direction: 1 | -1): void {
  const tile = tilesNow().at(direction > 0 ? -1 : 0);
  if (tile) goToTile(tile.dataset.key!);
}

/** With nothing selected, any direction takes the first tile in sight, or the nearest to a fold that has the focus. */
export function moveOnMap(direction: 'up' | 'down' | 'left' | 'right' | 1 | -1): void {
  const tiles = tilesNow();
  const at = tiles.findIndex(({ dataset }) => dataset.key === current.peek());
  const start = document.activeElement?.closest('.lane, .quiet') ?? document.querySelector('.map');
  const edge = start?.getBoundingClientRect().top ?? 0;
  let next =
    at < 0
      ? (tiles.find((tile) => tile.getBoundingClientRect().top >= edge) ?? tiles.at(-1))
      : tiles[at + (direction === 1 || direction === 'right' ? 1 : -1)];
  if (at >= 0 && (direction === 'up' || direction === 'down')) {
    const [from, sign] = [tiles[at]!.getBoundingClientRect(), direction === 'down' ? 1 : -1];
    // The nearest row comes first, and then the nearest tile in it.
    const distances = tiles.map((tile) => {
      const { top, left } = tile.getBoundingClientRect();
      return (top - from.top) * sign > 1 ? Math.abs(top - from.top) * 10_000 + Math.abs(left - from.left) : Infinity;
    });
    next = distances.some(Number.isFinite) ? tiles[distances.indexOf(Math.min(...distances))] : undefined;
  }
  if (next) goToTile(next.dataset.key!);
}
