// The inbox's items, in order.
import { projectIdOf, wordsIn } from '../../protocol/map.ts';
import { keyOfItem, type Line } from '../../protocol/overview.ts';
import type { SessionRow } from '../../protocol/session.ts';
import type { WaitingTask } from '../../protocol/tasks.ts';
import { baseName, hasWords } from '../../protocol/text.ts';
import type { Waiting, Waits } from '../needsYou/waits.ts';
import type { Filter, Fleet } from './fleet.ts';

/** A line before its session has been described, which is done only for those in view. */
export type Slot =
  | Exclude<Line, { type: 'session' }>
  | { type: 'session'; id: string; key: string; depth?: number; alike?: number };

/** An item is one wait of one session. Its next request is another item, so no key can pass from one to the other. */
export const itemIdOf = ({ key, wait, request }: SessionRow): string =>
  wait?.group ? `${key} ${wait.group.slice(-200)}` : `${key} ${request?.id ?? `${wait?.reason} ${wait?.since}`}`;

export const taskIdOf = ({ project, id }: WaitingTask): string => `task ${id} ${project.slice(-300)}`;

/** The same for requests that can be answered together. A cautious one is always answered alone. */
export const commandOf = (row: SessionRow): string | undefined => {
  const { call, cautious, questions } = row.request ?? {};
  return call?.tool === 'command' && !cautious && !questions
    ? JSON.stringify([projectIdOf(row), call.text, call.input])
    : undefined;
};

/** `since` keeps, from call to call, when each command began to wait. */
export function inboxSlots(
  waits: Waits,
  fleet: Fleet,
  { text, quick }: Filter,
  without: string[],
  since: Map<string, number>,
): Slot[] {
  const [words, now, gone] = [wordsIn(text), Date.now(), new Set(without.map(keyOfItem))];
  const fits = (row: Waiting): boolean => {
    const member = fleet.get(row.key);
    return (
      !!member &&
      fleet.fits(member, words) &&
      (!quick || fleet.is(member, quick, now)) &&
      !(gone.has(row.key) && without.includes(itemIdOf(row)))
    );
  };
  const slotOf = (row: Waiting, alike = 1): Slot => ({
    type: 'session',
    id: itemIdOf(row),
    key: row.key,
    alike: alike > 1 ? alike : undefined,
  });
  const fitting = (entries: Waiting[][]): Waiting[][] =>
    entries.filter((rows) => (rows.length > 1 && !words.length ? fits(rows[0]!) : rows.some(fits)));
  // Identical commands stand together where the first of them stood, also once that one is answered.
  const byCommand = Map.groupBy(fitting(waits.blocking), ([row]) => commandOf(row!) ?? itemIdOf(row!));
  for (const command of since.keys()) if (!byCommand.has(command)) since.delete(command);
  for (const [command, [rows]] of byCommand)
    since.set(command, Math.min(since.get(command) ?? Infinity, rows![0]!.wait.since));
  const waiting = [...byCommand]
    .toSorted(([a], [b]) => since.get(a)! - since.get(b)!)
    .flatMap(([, twins]) => twins.map((rows) => slotOf(rows[0]!, Math.max(twins.length, rows.length))));
  const tasks = waits.tasks
    .filter(
      ({ id, title, project }) => (!quick || quick === 'needsMe') && hasWords([id, title, baseName(project)], text),
    )
    .map((task): Slot => ({
      type: 'task',
      id: taskIdOf(task),
      title: task.title,
      note: `${baseName(task.project)} · ${task.id}`,
      since: task.updatedAt,
    }));
  const section = (label: string, slots: Slot[]): Slot[] =>
    slots.length ? [{ type: 'heading' as const, id: label, label, count: slots.length } as Slot].concat(slots) : [];
  return section('Needs you', [...waiting, ...tasks]).concat(
    section(
      'Finished',
      waits.finished.filter(fits).map((row) => slotOf(row)),
    ),
    section(
      'Later',
      fitting(waits.later).map((rows) => slotOf(rows[0]!, rows.length)),
    ),
  );
}
