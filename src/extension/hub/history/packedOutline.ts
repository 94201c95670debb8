import type { Outline } from './outline.ts';
import { ReadableOutline } from './readableOutline.ts';

/** A few flat arrays, which load in the time that it takes to copy them. */
export interface Packed extends Pick<ReadableOutline, 'counts' | 'rail'> {
  branch: Int32Array;
  positions: Int32Array;
  flags: Int32Array;
  /** Every id and alias, sorted and joined. `nameStarts` divides them, and `owners` has the message of each. */
  names: string;
  nameStarts: Int32Array;
  owners: Int32Array;
  /** For each message, which of the names is its id. */
  ids: Int32Array;
  spans: Float64Array;
  spanStarts: Int32Array;
}

/** Where each part begins once they are joined, and where the last ends. */
function startsOf(parts: { length: number }[]): Int32Array {
  const starts = new Int32Array(parts.length + 1);
  parts.forEach(({ length }, index) => (starts[index + 1] = starts[index]! + length));
  return starts;
}

export function pack({ data: { numbers, ids, flags, spans }, branch, positions, counts, rail }: Outline): Packed {
  const names = [...numbers.keys()].toSorted();
  const places = new Map(names.map((name, index) => [name, index]));
  return {
    counts,
    rail,
    positions,
    branch: Int32Array.from(branch),
    flags: Int32Array.from(flags),
    names: names.join(''),
    nameStarts: startsOf(names),
    owners: Int32Array.from(names, (name) => numbers.get(name)!),
    ids: Int32Array.from(ids, (id) => places.get(id)!),
    spans: Float64Array.from(spans.flat()),
    spanStarts: startsOf(spans),
  };
}

/** A stored outline, read as it lies. It cannot grow. */
export class PackedOutline extends ReadableOutline {
  readonly branch: Int32Array;
  readonly counts: ReadableOutline['counts'];
  readonly rail: number[];
  protected readonly positions: Int32Array;
  protected readonly flags: Int32Array;

  constructor(private readonly packed: Packed) {
    super();
    ({
      branch: this.branch,
      counts: this.counts,
      rail: this.rail,
      positions: this.positions,
      flags: this.flags,
    } = packed);
  }

  idOf(number: number): string {
    return this.nameAt(this.packed.ids[number]!);
  }

  numberOf(name: string): number | undefined {
    const { owners } = this.packed;
    let [low, high] = [0, owners.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.nameAt(middle) < name) low = middle + 1;
      else high = middle;
    }
    return this.nameAt(low) === name ? owners[low] : undefined;
  }

  spansOf(number: number): number[] {
    const { spans, spanStarts } = this.packed;
    return Array.from(spans.subarray(spanStarts[number], spanStarts[number + 1]));
  }

  private nameAt(index: number): string {
    const { names, nameStarts } = this.packed;
    return names.slice(nameStarts[index], nameStarts[index + 1]);
  }
}
