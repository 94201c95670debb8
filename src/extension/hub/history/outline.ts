import type { Message } from '../../protocol/message.ts';
import { RAIL } from '../../protocol/view.ts';
import { HOLDS, NONE, rewoundNodes, type Tree } from './branches.ts';
import { COMPACTION, EDIT, ReadableOutline } from './readableOutline.ts';
import { type Decoded, EVERY_CALL, type Piece } from './records.ts';

/** The notice or the error that ends a turn early. */
const ENDS_TURN = 8;
/** A `/compact`, which the agent writes after the compaction that it caused. */
const ASKS_COMPACTION = 16;
const HIDDEN = 128;
/** Context for the model, which says nothing about the shape of the conversation. */
const ASIDE = 256;
const EDITS_NONE = 512;
export const GAP_PREFIX = 'gap:';

/** Plain data in columns, so that it is small and quick to store. Messages and nodes are numbered in file order. */
export interface OutlineData extends Tree {
  ids: string[];
  /** `RAIL` bits, and whether the message was taken back. */
  flags: number[];
  nodeOf: number[];
  /** For each message, the offset and length of each record that adds to it. */
  spans: number[][];
  /** Message numbers by id, alias and call id. */
  numbers: Map<string, number>;
  nodes: Map<string, number>;
  /** For a node, the later one in which its group goes on. */
  sequels: Map<number, number>;
  /** The node that a record without a parent follows. */
  tip: number;
  /** The latest script, and how many of its calls are still to come. */
  wrapper?: { number: number; left: number };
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
  cuts: new Map(),
  tip: NONE,
  skipped: 0,
  recognised: 0,
});

function flagsOf(part: Partial<Message>): number {
  if (part.kind === 'user') return RAIL.prompt | (/^\/compact\b/.test(part.text ?? '') ? ASKS_COMPACTION : 0);
  if (part.kind === 'context') return ASIDE;
  if (part.kind === 'error') return RAIL.error;
  if (part.kind === 'compaction') return COMPACTION;
  if (!('status' in part)) return 0;
  const asked =
    part.asked ||
    part.status === 'denied' ||
    part.status === 'unanswered' ||
    part.tool === 'question' ||
    part.tool === 'plan';
  return (part.edits ? EDIT : 0) | (asked ? RAIL.request : 0) | (part.status === 'failed' ? RAIL.error : 0);
}

function holdingOf(flags: number): number {
  if (flags & RAIL.prompt) return flags & EDITS_NONE ? HOLDS.prompt : HOLDS.edit;
  return flags & ASIDE ? HOLDS.nothing : HOLDS.other;
}

const isCompaction = (piece: Piece): boolean => 'message' in piece && piece.message.kind === 'compaction';

/** The ids, kinds and offsets of a transcript's messages, and which of them are on the active branch. */
export class Outline extends ReadableOutline {
  private computed?: { branch: number[]; positions: Int32Array; rail?: number[] };
  /** Messages that are not in the files, by number, each with the id of an earlier message of its turn. */
  private readonly unsaved = new Map<number, string>();

  /** An outline of only the tail expects missing parents, so it marks no gaps. */
  constructor(
    readonly data: OutlineData = emptyData(),
    private readonly marksGaps = true,
  ) {
    super();
  }

  /** `decoded` is undefined for a damaged record. */
  add(decoded: Decoded | undefined, offset: number, length: number): void {
    const { data } = this;
    if (decoded?.gap !== undefined) return this.addGap(decoded.gap);
    if (!decoded || decoded.unknown) return void data.skipped++;
    data.recognised++;
    const { pieces = [], facts, restarts, cutAfter, cutFrom, rollback, retracts, leaf } = decoded;
    const edited = decoded.confirmsEdit ? data.flags.findLastIndex((flags) => flags & RAIL.prompt) : NONE;
    if (edited !== NONE) [data.flags[edited], this.computed] = [data.flags[edited]! & ~EDITS_NONE, undefined];
    if (!decoded.node && !pieces.length && !restarts && !cutAfter && !cutFrom && !rollback && !retracts && !leaf)
      return;
    // A record that was written twice counts once.
    if (decoded.node && data.nodes.has(decoded.node.id)) return;
    this.computed = undefined;
    if (leaf && data.nodes.has(leaf)) data.named = { node: data.nodes.get(leaf)!, newest: data.parents.length - 1 };
    if (cutFrom) this.cutFrom(cutFrom);
    if (restarts || cutAfter) this.cutAfter(cutAfter ? data.nodes.get(cutAfter) : NONE);
    if (rollback) this.rollBack(rollback);
    for (const id of retracts ?? []) if (data.numbers.has(id)) data.flags[data.numbers.get(id)!] = HIDDEN;
    const node = decoded.node ? this.place(decoded.node, pieces.some(isCompaction)) : NONE;
    const known = data.ids.length;
    for (const piece of pieces) this.addPiece(piece, node, offset, length);
    if (data.ids.length === known) return;
    if (facts?.turn === 'interrupted' || facts?.turn === 'failed') data.flags[known]! |= ENDS_TURN;
    if (decoded.editsNone && data.flags[known]! & RAIL.prompt) data.flags[known]! |= EDITS_NONE;
  }

  /** Gives a message that the files lack a place, where the turn of the message `afterId` broke off. */
  addUnsaved(id: string, afterId: string): void {
    const number = this.open(id, NONE);
    if (this.unsaved.has(number) || this.data.spans[number]!.length) return;
    // Only `unsaved` shows it, so an outline that is stored and loaded again does not.
    this.data.flags[number] = HIDDEN;
    this.unsaved.set(number, afterId);
    this.computed = undefined;
  }

  private addGap(name: string, node = NONE): void {
    this.computed = undefined;
    const number = this.open(GAP_PREFIX + name, node);
    if (!this.marksGaps) this.data.flags[number] = HIDDEN;
  }

  get branch(): number[] {
    return this.compute().branch;
  }

  get positions(): Int32Array {
    return this.compute().positions;
  }

  get counts(): ReadableOutline['counts'] {
    return { skipped: this.data.skipped, recognised: this.data.recognised };
  }

  get rail(): number[] {
    return (this.compute().rail ??= this.drawRail());
  }

  protected get flags(): number[] {
    return this.data.flags;
  }

  idOf(number: number): string {
    return this.data.ids[number]!;
  }

  numberOf(name: string): number | undefined {
    return this.data.numbers.get(name);
  }

  spansOf(number: number): number[] {
    return this.data.spans[number]!;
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
    if ('callId' in piece && piece.callId === EVERY_CALL) {
      for (const callId of data.ids.slice(data.flags.findLastIndex((flags) => flags & RAIL.prompt) + 1))
        if (callId !== EVERY_CALL) this.addPiece({ ...piece, callId }, node, offset, length);
      return;
    }
    const number = 'message' in piece ? this.open(piece.message.id, node) : data.numbers.get(piece.callId);
    if (number === undefined) return;
    const spans = data.spans[number]!;
    // `concat` makes an array of the exact size, where `push` would leave room for many more.
    if (spans.at(-2) !== offset) data.spans[number] = spans.concat(offset, length);
    data.flags[number]! |= flagsOf('message' in piece ? piece.message : piece.result);
    const callId = 'message' in piece && piece.message.kind === 'tool' ? [piece.message.callId] : [];
    for (const alias of [...callId, ...(piece.aliases ?? [])])
      if (!data.numbers.has(alias)) data.numbers.set(alias, number);
    if (!('message' in piece)) return;
    if (piece.hidden) data.flags[number] = HIDDEN;
    if (piece.wraps) data.wrapper = { number, left: piece.wraps };
    if (piece.wrapped && !spans.length && data.wrapper && --data.wrapper.left === 0) {
      data.flags[data.wrapper.number] = HIDDEN;
      data.numbers.set(data.ids[data.wrapper.number]!, number);
    }
  }

  private place({ id, parent, group, joinsParent }: NonNullable<Decoded['node']>, compacts: boolean): number {
    const { nodes, parents, sequels, numbers, flags, nodeOf, tip } = this.data;
    const parentNode = parent === null ? tip : nodes.get(parent);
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
      node = this.data.tip = parents.push(parentNode ?? tip) - 1;
      // A compaction can name a parent that was never written, though all that came before it is there.
      if (parentNode === undefined && !(compacts && tip !== NONE)) this.addGap(parent ?? '', node);
    }
    if (interposed && node > groupNode) sequels.set(groupNode, node);
    nodes.set(id, node);
    if (group !== undefined) nodes.set(group, node);
    return node;
  }

  private rollBack(prompts: number): void {
    const { flags } = this.data;
    for (let number = flags.length - 1, left = prompts; number >= 0 && left > 0; number--) {
      if (flags[number]! & RAIL.prompt) left--;
      flags[number] = HIDDEN;
    }
  }

  private cutAfter(node: number | undefined): void {
    if (node === undefined) return;
    this.data.cuts.set(node, this.data.parents.length);
    this.data.tip = node;
  }

  private cutFrom(id: string): void {
    const { nodes, parents, flags, numbers } = this.data;
    if (nodes.has(id)) this.cutAfter(parents[nodes.get(id)!]);
    else flags.fill(HIDDEN, numbers.get(id) ?? Infinity);
  }

  private placeUnsaved(branch: number[]): void {
    const { numbers, flags } = this.data;
    for (const [number, afterId] of this.unsaved) {
      let position = branch.lastIndexOf(numbers.get(afterId) ?? NONE) + 1;
      if (!position || this.data.spans[number]!.length) continue;
      while (position < branch.length && !(flags[branch[position]!]! & (RAIL.prompt | ENDS_TURN))) position++;
      branch.splice(position, 0, number);
    }
  }

  private compute(): NonNullable<Outline['computed']> {
    if (this.computed) return this.computed;
    const { ids, flags, nodeOf, parents } = this.data;
    const holds = new Uint8Array(parents.length);
    nodeOf.forEach((node, number) => {
      if (node !== NONE) holds[node] ||= holdingOf(flags[number]!);
    });
    const rewound = rewoundNodes(this.data, holds);
    const branch: number[] = [];
    for (let number = 0; number < ids.length; number++) {
      if (flags[number]! & HIDDEN || rewound[nodeOf[number]!]) continue;
      const before = flags[number]! & ASKS_COMPACTION ? branch.findLastIndex((each) => flags[each] !== ASIDE) : NONE;
      if (before !== NONE && flags[branch[before]!] === COMPACTION) branch.splice(before, 0, number);
      else branch.push(number);
    }
    this.placeUnsaved(branch);
    const positions = new Int32Array(ids.length).fill(NONE);
    branch.forEach((number, position) => (positions[number] = position));
    return (this.computed = { branch, positions });
  }
}
