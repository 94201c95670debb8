import type { PlacedCard } from '../../../extension/protocol/links.ts';
import type { Message, ToolKind } from '../../../extension/protocol/message.ts';
import { capitalized, count } from '../../../extension/protocol/text.ts';
import type { Extent } from '../../../extension/protocol/view.ts';
import type { TurnEnd } from '../changes/turnEnds.ts';

const SHORTEST_FOLD = 3;
/** A board is cut into rows, so that only those in view are drawn. This many fill a grid of one, two or three columns. */
const CARDS_IN_ROW = 6;

export interface CardRow {
  cards: PlacedCard[];
  /** How many cards there are at this place in all. */
  among: number;
  /** The grid goes on from the row above. */
  continues: boolean;
}

export type Row = { key: string } & (
  | { type: 'message'; message: Message; nested?: boolean }
  | { type: 'fold'; messages: Message[]; open: boolean }
  | ({ type: 'cards' } & CardRow)
  | { type: 'changes'; afterId: string; ends: TurnEnd[] }
);

export interface Layout {
  messages: Message[];
  cards: PlacedCard[];
  /** The lines that end turns, by the message that each follows. */
  ends: Map<string, TurnEnd[]>;
  extent: Extent;
  /** Messages that must have a row of their own. */
  standsOut(id: string): boolean;
  /** A fold is open if this holds for any of its messages. */
  unfolds(id: string): boolean;
  keyOf(id: string): string;
}

const ROUTINE: Partial<Record<ToolKind, [verb: string, noun: string, plural?: string]>> = {
  read: ['read', 'file'],
  search: ['made', 'search', 'searches'],
  command: ['ran', 'command'],
  web: ['made', 'web request'],
  mcp: ['called', 'tool'],
  other: ['called', 'tool'],
};

const isRoutine = (message: Message): boolean =>
  message.kind === 'tool'
    ? message.status === 'done' && !message.asked && !message.images && message.tool in ROUTINE
    : message.kind === 'thinking' && !message.streaming;

/** "Read 3 files, ran 2 commands". */
export function foldLabel(messages: Message[]): string {
  const kinds = messages.flatMap((message) => (message.kind === 'tool' ? [ROUTINE[message.tool]!] : []));
  const groups = [...Map.groupBy(kinds, ([, noun]) => noun).values()];
  return capitalized(
    groups.map((group) => `${group[0]![0]} ${count(group.length, group[0]![1], group[0]![2])}`).join(', '),
  );
}

/** The id of a message that a row stands for or follows. */
export function messageIdOf(row: Row): string | undefined {
  if (row.type === 'cards') return row.cards[0]?.originMessageId;
  if (row.type === 'changes') return row.afterId;
  return row.type === 'fold' ? row.messages[0]?.id : row.message.id;
}

export function buildRows({ messages, cards, ends, extent, standsOut, unfolds, keyOf }: Layout): Row[] {
  const rows: Row[] = [];
  const cardsAfter = Map.groupBy(cards, (card) =>
    card.position === null ? 'gone' : (card.originMessageId ?? 'start'),
  );
  const addCards = (place: string): void => {
    const all = cardsAfter.get(place) ?? [];
    for (const [group, own] of Map.groupBy(all, ({ task }) => task?.group ?? '')) {
      // The tasks of one call are few, and share a heading.
      const size = group ? own.length : CARDS_IN_ROW;
      for (let start = 0; start < own.length; start += size) {
        const key = `cards:${keyOf(place)}:${group}:${start}`;
        rows.push({
          type: 'cards',
          key,
          cards: own.slice(start, start + size),
          among: all.length,
          continues: start > 0,
        });
      }
    }
  };
  const addMessages = (list: Message[], nested?: boolean): void => {
    for (const message of list) rows.push({ type: 'message', key: keyOf(message.id), message, nested });
  };
  let run: Message[] = [];
  const endRun = (): void => {
    if (run.filter(({ kind }) => kind === 'tool').length < SHORTEST_FOLD) addMessages(run);
    else {
      const open = run.some(({ id }) => unfolds(id));
      rows.push({ type: 'fold', key: `fold:${run[0]!.id}`, messages: run, open });
      if (open) addMessages(run, true);
    }
    run = [];
  };

  if (extent.atStart) addCards('start');
  for (const message of messages) {
    if (isRoutine(message) && !standsOut(message.id) && !cardsAfter.has(message.id) && !ends.has(message.id)) {
      run.push(message);
      continue;
    }
    endRun();
    addMessages([message]);
    const ending = ends.get(message.id);
    if (ending) rows.push({ type: 'changes', key: `changes:${keyOf(message.id)}`, afterId: message.id, ends: ending });
    addCards(message.id);
  }
  endRun();
  // A card whose message was rewound away stays in sight, at the end.
  if (extent.atEnd) addCards('gone');
  return rows;
}
