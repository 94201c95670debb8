// ACP gives messages no ids. A ledger of digests gives a message the id that it had before.
import { hash } from 'node:crypto';
import type { Message } from '../../protocol/message.ts';
import type { Ledger } from './contract.ts';

export const printOf = (prompt: string, { kind, text }: Message): string =>
  hash('sha256', JSON.stringify([prompt.trim(), kind, text.trim()]), 'base64url').slice(0, 16);

/**
 * Gives replayed messages the ids that they had. Messages that read the same, after the same prompt, get theirs only if
 * there are still just as many: otherwise there is no telling which is which.
 */
export function identify(messages: Message[], ledger: Ledger): { messages: Message[]; ledger: Ledger } {
  let prompt = '';
  const entries = messages.map((message) => ({
    message,
    print: printOf((prompt = message.kind === 'user' ? message.text : prompt), message),
  }));
  const prose = entries.filter(({ message }) => message.kind !== 'tool');
  const known = Map.groupBy(ledger, ([print]) => print);
  for (const [print, alike] of Map.groupBy(prose, (entry) => entry.print)) {
    const ids = known.get(print);
    if (ids?.length === alike.length)
      alike.forEach((entry, index) => (entry.message = { ...entry.message, id: ids[index]![1] }));
  }
  return {
    messages: entries.map(({ message }) => message),
    ledger: prose.map(({ print, message }) => [print, message.id]),
  };
}

/** The ids that the messages of a ledger have in the agent's own history, by their ids in the ledger. */
export function idsInHistory(messages: Message[], ledger: Ledger): Map<string, string> {
  const positions = new Map(identify(messages, ledger).messages.map(({ id }, position) => [id, position]));
  const ids = new Map(ledger.flatMap(([, id]) => (positions.has(id) ? [[id, messages[positions.get(id)!]!.id]] : [])));
  const taken = new Set(ids.values());
  let position: number | undefined;
  ledger.forEach(([, id], index) => {
    position = positions.get(id) ?? position;
    const next = ledger[index + 1];
    const endsTurn = !next || messages[positions.get(next[1]) ?? -1]?.kind === 'user';
    if (ids.has(id) || position === undefined || !endsTurn) return;
    // A stream can run notices into a reply, which then reads differently. A turn's last reply is known by its place.
    const later = messages.slice(position + 1);
    const end = later.findIndex(({ kind }) => kind === 'user');
    const reply = later.slice(0, end < 0 ? undefined : end).findLast(({ kind }) => kind === 'assistant');
    if (reply && !taken.has(reply.id)) ids.set(id, reply.id);
  });
  return ids;
}
