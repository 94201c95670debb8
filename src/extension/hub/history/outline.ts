import type { Message } from '../../protocol/message.ts';
import { RAIL, RAIL_BUCKETS } from '../../protocol/view.ts';
import type { Decoded, Piece } from './format.ts';

const NONE = -1;
const EDIT = 32;
const COMPACTION = 64;
const HIDDEN = 128;
export const GAP_PREFIX = 'gap:';

/** Plain data in columns, so that it is small and quick to store. Messages and nodes are numbered in file order. */
export interface OutlineData {
  ids: string[];
  /** `RAIL` bits, and whether the message was taken back. */
  flags: number[];
  nodeOf: number[];
  /** For each message, the offset and length of each record that adds to it. */
  spans: number[][];
  /** Message numbers by id, alias and call id. */
  numbers: Map<string, number>;
  nodes: Map<string, number>;
  parents: number[];
  /** For a node, the later one in which its group goes on. */
  sequels: Map<number, number>;
  leaf?: { id: string; since: number };
  /** The latest script, and how many of its calls are still to come. */
  wrapper?: { number: number; left: number };
  /** Records that were damaged, and records that were understood. */
  skipped: number;
  recognised: number;
}

const emptyData = (): OutlineData => ({
  ids: [],
  flags: [],
  nodeOf: [],
  spans: [],
  numbers: new Map(),
  nodes: new Map(),
  parents: [],
  sequels: new Map(),
  skipped: 0,
  recognised: 0,
});

function flagsOf(part: Partial<Message>): number {
  if (part.kind === 'user') return RAIL.prompt;
  if (part.kind === 'error') return RAIL.error;
  if (part.kind === 'compaction') return COMPACTION;
  if (!('status' in part)) return 0;
  const asked = part.asked || part.status === 'denied' || part.tool === 'question' || part.tool === 'plan';
  return (part.edits ? EDIT : 0) | (asked ? RAIL.request : 0) | (part.status === 'failed' ? RAIL.error : 0);
}

/** The ids, kinds and offsets of a transcript's messages, and which of them are on the active branch. */
export class Outline {
  private computed?: { branch: number[]; positions: Int32Array; rail?: number[] };

  /** An outline of only the tail expects missing parents, so it marks no gaps. */
  constructor(
    readonly data: OutlineData = emptyData(),
    private readonly marksGaps = true,
  ) {}

  add(decoded: Decoded, offset: number, length: number): void {
    const { data } = this;
    data.recognised++;
    if (!decoded.node && !decoded.pieces?.length && !decoded.leaf && !decoded.rollback && !decoded.cutFrom) return;
    if (decoded.cutFrom) data.flags.fill(HIDDEN, data.numbers.get(decoded.cutFrom) ?? Infinity);
    this.computed = undefined;
    if (decoded.leaf) {
      const { id, cut } = decoded.leaf;
      data.leaf = id === null ? undefined : { id, since: cut ? data.parents.length : 0 };
    }
    if (decoded.rollback) this.rollBack(decoded.rollback);
    // A record that was written twice counts once.
    if (decoded.node && data.nodes.has(decoded.node.id)) return;
    const node = decoded.node ? this.place(decoded.node) : NONE;
    for (const piece of decoded.pieces ?? []) this.addPiece(piece, node, offset, length);
  }

  addGap(name: string, node = NONE): void {
    this.computed = undefined;
    const number = this.open(GAP_PREFIX + name, node);
    if (!this.marksGaps) this.data.flags[number] = HIDDEN;
  }

  /** The numbers of the messages on the active branch, in order. */
  get branch(): number[] {
    return this.compute().branch;
  }

  /** Where a message is on the active branch, by its id, an alias or its call id. */
  positionOf(id: string): number | undefined {
    const position = this.compute().positions[this.data.numbers.get(id) ?? NONE];
    return position === NONE ? undefined : position;
  }

  /** The numbers of the messages that edit files, from a position on. */
  editsFrom(position: number): number[] {
    return this.branch.slice(position).filter((number) => this.data.flags[number]! & EDIT);
  }

  /** The position of the last compaction, or 0 if there is none. */
  get lastCompaction(): number {
    return Math.max(
      0,
      this.branch.findLastIndex((number) => this.data.flags[number] === COMPACTION),
    );
  }

  get rail(): number[] {
    const computed = this.compute();
    if (computed.rail) return computed.rail;
    const { branch } = computed;
    const rail = Array.from({ length: Math.min(RAIL_BUCKETS, branch.length) }, () => 0);
    branch.forEach(
      (number, position) =>
        (rail[Math.floor((position * rail.length) / branch.length)]! |=
          this.data.flags[number]! & ~(COMPACTION | EDIT)),
    );
    return (computed.rail = rail);
  }

  private open(id: string, node: number): number {
    const { data } = this;
    const known = data.numbers.get(id);
    if (known !== undefined) return known;
    data.numbers.set(id, data.ids.length);
    data.flags.push(0);
    data.nodeOf.push(node);
    data.spans.push([]);
    return data.ids.push(id) - 1;
  }

  private addPiece(piece: Piece, node: number, offset: number, length: number): void {
    const { data } = this;
    const number = 'message' in piece ? this.open(piece.message.id, node) : data.numbers.get(piece.callId);
    if (number === undefined) return;
    const spans = data.spans[number]!;
    // `concat` makes an array of the exact size, where `push` would leave room for many more.
    if (spans.at(-2) !== offset) data.spans[number] = spans.concat(offset, length);
    data.flags[number]! |= flagsOf('message' in piece ? piece.message : piece.result);
    if (!('message' in piece)) return;
    if (piece.wraps) data.wrapper = { number, left: piece.wraps };
    if (piece.wrapped && !spans.length && data.wrapper && --data.wrapper.left === 0) {
      data.flags[data.wrapper.number] = HIDDEN;
      data.numbers.set(data.ids[data.wrapper.number]!, number);
    }
    const callId = piece.message.kind === 'tool' ? [piece.message.callId] : [];
    for (const alias of [...callId, ...(piece.aliases ?? [])])
      if (!data.numbers.has(alias)) data.numbers.set(alias, number);
  }

  private place({ id, parent, group, joinsParent }: NonNullable<Decoded['node']>): number {
    const { nodes, parents, sequels, numbers, flags, nodeOf } = this.data;
    const parentNode = parent === null ? NONE : nodes.get(parent);
    const gap = numbers.get(GAP_PREFIX + id);
    const groupNode = group === undefined ? undefined : nodes.get(group);
    // Something else, such as a prompt sent in mid-reply, can lie between two records of a group.
    const interposed = groupNode !== undefined && parentNode !== undefined && parentNode > groupNode;
    let node = interposed ? undefined : groupNode;
    if (gap !== undefined) {
      // The missing parent was only late.
      flags[gap] = HIDDEN;
      node ??= nodeOf[gap];
    }
    if (joinsParent && parent !== null && node === undefined) {
      for (let later = parentNode; later !== undefined; later = sequels.get(later)) node = later;
    }
    if (node === undefined) {
      // Without its parent, a record follows the one before it, so that earlier history stays readable.
      node = parents.push(parentNode ?? parents.length - 1) - 1;
      if (parentNode === undefined && parent !== null) this.addGap(parent, node);
    }
    if (interposed && node > groupNode) sequels.set(groupNode, node);
    nodes.set(id, node);
    if (group !== undefined) nodes.set(group, node);
    return node;
  }

  private rollBack(prompts: number): void {
    const { flags } = this.data;
    for (let number = flags.length - 1, left = prompts; number >= 0 && left > 0; number--) {
      if (flags[number] === RAIL.prompt) left--;
      flags[number] = HIDDEN;
    }
  }

  /** The newest descendant of the leaf that the agent last named. */
  private tip(): number {
    const { leaf, nodes, parents } = this.data;
    const named = leaf && nodes.get(leaf.id);
    if (!leaf || named === undefined) return parents.length - 1;
    const descends = new Uint8Array(parents.length);
    descends[named] = 1;
    let tip = named;
    for (let node = named + 1; node < parents.length; node++) {
      if (!descends[parents[node]!]) continue;
      descends[node] = 1;
      if (node >= leaf.since) tip = node;
    }
    return tip;
  }

  private compute(): NonNullable<Outline['computed']> {
    if (this.computed) return this.computed;
    const { ids, flags, nodeOf, parents } = this.data;
    const active = new Uint8Array(parents.length);
    for (let node = this.tip(); node !== NONE; node = parents[node]!) active[node] = 1;
    const branch: number[] = [];
    const positions = new Int32Array(ids.length).fill(NONE);
    for (let number = 0; number < ids.length; number++) {
      const node = nodeOf[number]!;
      if (!(flags[number]! & HIDDEN) && (node === NONE || active[node])) positions[number] = branch.push(number) - 1;
    }
    return (this.computed = { branch, positions });
  }
}
