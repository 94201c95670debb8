// How large the map's tiles are.
export const TILE_GAP = 4;

/** The room above and below a project's tiles, with its rule. */
const LANE_PADDING = 9;

/** From the roomiest. A tile has its title and its state in all of them, and where there is room, a second line of title and what it is doing. */
const SIZES = [
  { name: 'roomy', width: 250, height: 84 },
  { name: 'usual', width: 210, height: 70 },
  { name: 'usual', width: 180, height: 66 },
  { name: 'usual', width: 150, height: 64 },
  { name: 'tall', width: 210, height: 50 },
  { name: 'tall', width: 180, height: 50 },
  { name: 'tall', width: 150, height: 48 },
  { name: 'close', width: 200, height: 37 },
  { name: 'close', width: 170, height: 37 },
  { name: 'tall tight', width: 150, height: 42 },
  { name: 'tight', width: 150, height: 37 },
  { name: 'tight', width: 150, height: 33 },
] as const;

export type TileSize = (typeof SIZES)[number] & { columns: number };

/** The roomiest size at which these numbers of tiles, one for each project, need no scrolling. */
export function tileSize(counts: number[], width: number, height: number): TileSize {
  const sizes = SIZES.map((size) => ({
    ...size,
    columns: Math.max(1, Math.floor((width + TILE_GAP) / (size.width + TILE_GAP))),
  }));
  const needs = ({ columns, height: each }: TileSize): number =>
    counts.reduce((sum, count) => sum + Math.ceil(count / columns) * (each + TILE_GAP) - TILE_GAP + LANE_PADDING, 0);
  return sizes.find((size) => needs(size) <= height) ?? sizes.at(-1)!;
}
