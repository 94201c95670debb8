// Moving among the map's tiles.
import { current, select } from './state.ts';

export function moveOnMap(direction: 'up' | 'down' | 'left' | 'right' | 1 | -1): void {
  const tiles = [...document.querySelectorAll<HTMLElement>('.tile')];
  const at = tiles.findIndex(({ dataset }) => dataset.key === current.peek());
  let next = tiles[at < 0 ? 0 : at + (direction === 1 || direction === 'right' ? 1 : -1)];
  if (at >= 0 && (direction === 'up' || direction === 'down')) {
    const [from, sign] = [tiles[at]!.getBoundingClientRect(), direction === 'down' ? 1 : -1];
    // The nearest row comes first, and then the nearest tile in it.
    const distances = tiles.map((tile) => {
      const { top, left } = tile.getBoundingClientRect();
      return (top - from.top) * sign > 1 ? Math.abs(top - from.top) * 10_000 + Math.abs(left - from.left) : Infinity;
    });
    next = distances.some(Number.isFinite) ? tiles[distances.indexOf(Math.min(...distances))] : undefined;
  }
  if (!next) return;
  select(next.dataset.key!);
  next.focus();
}
