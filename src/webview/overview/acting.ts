// What the keys and the buttons do to sessions.
import { batch, effect, signal } from '@preact/signals';
import {
  type BulkAction,
  type Detail,
  keyOfItem,
  type SessionCommand,
  type Summary,
} from '../../extension/protocol/overview.ts';
import type { Answer } from '../../extension/protocol/requests.ts';
import { count } from '../../extension/protocol/text.ts';
import { focusFace, itemAfter } from './navigation.ts';
import {
  ask,
  current,
  currentKey,
  dealtWith,
  detail,
  lines,
  notice,
  reload,
  showError,
  tell,
  ticked,
  view,
} from './state.ts';

/** A key that comes this soon after an item has appeared was meant for the one before. */
const GUARD_MS = 350;
/** By this long after an action, the rows have caught up with it. */
const SETTLE_MS = 1000;

const DONE: Record<BulkAction, string> = {
  prompt: 'Prompted',
  interrupt: 'Interrupted',
  continue: 'Continued',
  land: 'Landed',
  archive: 'Archived',
  unarchive: 'Unarchived',
  dismiss: 'Marked as seen:',
  snooze: 'Snoozed',
  wake: 'Brought back',
};

/** False while the current item is too new to take a key. */
export const takesKeys = signal(false);

let timer: number | undefined;
const shown = { item: '', itemAt: 0, twins: '', twinsAt: 0 };
effect(() => {
  const { request, twins = [] } = detail.value ?? {};
  const [item, others] = [
    `${current.value} ${!!detail.value} ${request?.id}`,
    twins.map(({ requestId }) => requestId).join(),
  ];
  if (item === shown.item && others === shown.twins) return;
  takesKeys.value = false;
  clearTimeout(timer);
  timer = window.setTimeout(() => (takesKeys.value = true), GUARD_MS + 1);
  if (item !== shown.item) [shown.item, shown.itemAt] = [item, performance.now()];
  if (others !== shown.twins) [shown.twins, shown.twinsAt] = [others, performance.now()];
});

export const hasJustAppeared = (): boolean => performance.now() - shown.itemAt < GUARD_MS;
export const inInbox = (): boolean => view.peek().face === 'inbox';

/** In the inbox the items go at once and the next comes up. If the work fails or does nothing, they come back, selected. */
async function dealing<T>(keys: string[], work: Promise<T>, didNothing?: (result: T) => boolean): Promise<T> {
  const ids = inInbox() ? lines.peek().flatMap(({ id }) => (keys.includes(keyOfItem(id)) ? id : [])) : [];
  const before = current.peek();
  batch(() => {
    notice.value = null;
    if (!ids.length) return;
    if (ids.includes(current.peek() ?? '')) current.value = itemAfter(ids);
    dealtWith.value = [...dealtWith.value, ...ids];
  });
  const after = current.peek();
  if (ids.length) focusFace();
  void reload();
  const release = (): void => {
    dealtWith.value = dealtWith.value.filter((id) => !ids.includes(id));
    void reload();
  };
  const bringBack = (): void => {
    if (current.peek() === after) current.value = before;
    release();
  };
  work.then((result) => (didNothing?.(result) ? bringBack() : setTimeout(release, SETTLE_MS)), bringBack);
  return work;
}

const noneDone = (summary: Summary | null): boolean => !summary?.done.length;

/** The sessions of each archiving on this page, the latest last. */
const archived: string[][] = [];

export function undoArchiving(): false | void {
  if (!archived.length) return false;
  notice.value = null;
  void act('unarchive', {}, archived.pop());
}

/** One success needs no words, since the list shows it. What has been archived is out of sight, and is named. */
function report(verb: string, total: number, summary: Summary | null): boolean {
  if (!summary) return false;
  const { done, refused, remarks } = summary;
  const said = [...refused, ...remarks];
  const undo = verb === DONE.archive && done.length ? undoArchiving : undefined;
  if (undo) archived.push(done);
  if (total === 1 && !said.length && verb !== DONE.land && !undo) return true;
  if (total === 1 && said[0])
    notice.value = { text: `${said[0].titles[0]}: ${said[0].reason}`, isError: refused.length > 0 };
  else {
    const text = `${verb} ${done.length < total ? `${done.length} of ` : ''}${count(total, 'session')}.`;
    notice.value = { text, refused, remarks, undo };
  }
  return done.length > 0;
}

/** The ticked sessions, or else the current one. An item of the inbox can stand for several. */
export function targets(): string[] {
  if (inInbox()) return detail.peek()?.keys ?? [];
  return ticked.peek().size ? [...ticked.peek()] : currentKey.peek() ? [currentKey.peek()!] : [];
}

/** Resolves with whether it was done to any. */
export async function act(
  action: BulkAction,
  more: { text?: string; until?: number } = {},
  keys = targets(),
): Promise<boolean> {
  if (!keys.length) return false;
  const work = ask<Summary | null>('act', { keys, action, ...more });
  // A landing asks first, and a refusal must leave its item where it is.
  const stays = ['land', 'wake', 'unarchive'].includes(action) || (inInbox() && !detail.peek()?.can.includes(action));
  try {
    const summary = await (stays ? work : dealing(keys, work, noneDone));
    if (action === 'land' && summary?.done.length) await dealing(keys, Promise.resolve());
    if (summary && keys.some((key) => ticked.peek().has(key)) && !summary.refused.length) ticked.value = new Set();
    return report(DONE[action], keys.length, summary);
  } catch (error) {
    showError(error);
    return false;
  }
}

export function run(command: SessionCommand, key = currentKey.peek()): void {
  if (key) tell('run', { key, command });
}

/** Undefined if the request has only just appeared, and is therefore not answered. */
export function answer({ session: { key, title }, request }: Detail, given: Answer): Promise<unknown> | undefined {
  if (!request || hasJustAppeared()) return undefined;
  return dealing([key], ask('answer', { key, requestId: request.id, answer: given })).catch((error: Error) =>
    Promise.reject(new Error(`${title}: ${error.message}`)),
  );
}

/** Only the requests that were on show are answered. */
export function answerAll(allow: boolean): void {
  const requests = detail.peek()?.twins?.map(({ key, requestId }) => ({ key, requestId }));
  if (!requests || hasJustAppeared() || performance.now() - shown.twinsAt < GUARD_MS) return;
  dealing(
    requests.map(({ key }) => key),
    ask<Summary>('answerAll', { requests, allow }),
    noneDone,
  ).then((summary) => report(allow ? 'Allowed it in' : 'Denied it in', requests.length, summary), showError);
}
