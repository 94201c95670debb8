// Which nodes of a transcript's tree a rewind took back. Any other side branch happened, and stays in the conversation.

export const NONE = -1;

export interface Tree {
  /** For each node, an earlier one, or NONE. */
  parents: number[];
  /** For a node that the agent cut the conversation back to, how many nodes there were then. NONE is the very start. */
  cuts: Map<number, number>;
  /** The node that the agent last said it was at, and the newest node of that time. */
  named?: { node: number; newest: number };
}

/** What a node's own messages begin with. An `edit` is a prompt that takes the place of any earlier one beside it. */
export const HOLDS = { nothing: 0, other: 1, prompt: 2, edit: 3 } as const;

/**
 * Marks the nodes that were taken back. An edited prompt leaves two branches that each begin with a prompt, and nothing
 * is added to the first once the second has begun. Branches that both went on are two writers, and both are kept.
 * Where two writers parted, nothing says whose prompt an edit replaces, so both are kept there too.
 */
export function rewoundNodes({ parents, cuts, named }: Tree, holds: Uint8Array): Uint8Array {
  // For each node and all below it: the first node that has a message, and the last.
  const first = new Int32Array(parents.length).fill(parents.length);
  const last = new Int32Array(parents.length).fill(NONE);
  if (named) last[named.node] = named.newest;
  // For each node, shifted by one to make room for NONE: its latest child that begins with an edit.
  const latestPrompt = new Int32Array(parents.length + 1).fill(NONE);
  const writers = new Uint8Array(parents.length + 1);
  const isCut = (node: number): boolean => Math.max(last[node]!, node) < (cuts.get(parents[node]!) ?? 0);
  for (let node = parents.length - 1; node >= 0; node--) {
    const parent = parents[node]!;
    if (holds[node]) [first[node], last[node]] = [node, Math.max(last[node]!, node)];
    if (holds[first[node]!] === HOLDS.edit)
      latestPrompt[parent + 1] = Math.max(latestPrompt[parent + 1]!, first[node]!);
    if (holds[first[node]!] === HOLDS.prompt && !isCut(node)) writers[parent + 1]!++;
    if (parent === NONE) continue;
    first[parent] = Math.min(first[parent]!, first[node]!);
    last[parent] = Math.max(last[parent]!, last[node]!);
  }
  const rewound = new Uint8Array(parents.length);
  parents.forEach((parent, node) => {
    const edited = holds[first[node]!]! >= HOLDS.prompt && last[node]! < latestPrompt[parent + 1]!;
    rewound[node] = Number((edited && writers[parent + 1]! < 2) || isCut(node) || !!rewound[parent]);
  });
  return rewound;
}
