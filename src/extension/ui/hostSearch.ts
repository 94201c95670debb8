// Adding the hits of hosts to this machine's, which never wait for them.
import { type Hit, type HostResults, MOST_HITS } from '../protocol/search.ts';
import { messageOf } from '../protocol/text.ts';
import type { Parts } from './parts.ts';

export const hostsOf = ({ store }: Pick<Parts, 'store'>): string[] => [
  ...new Set([...store.coverage.values()].flatMap(({ host }) => host ?? [])),
];

export const searchHost = ({ hub }: Pick<Parts, 'hub'>, host: string, query: string): Promise<HostResults> =>
  hub.call.searchHost(host, query).catch((error: unknown) => ({ hits: [], problem: messageOf(error) }));

/** Newest first. A title that is only the first prompt gives way to that prompt. */
export function withHostHits(local: Hit[], ofHosts: Iterable<HostResults>): Hit[] {
  const added = [...ofHosts].flatMap(({ hits }) => hits);
  const isRepeated = ({ where, sessionKey, messageId }: Hit): boolean =>
    where === 'title' && added.some((hit) => hit.sessionKey === sessionKey && hit.messageId === messageId);
  return [...local.filter((hit) => !isRepeated(hit)), ...added]
    .toSorted((a, b) => Number(a.where === 'session') - Number(b.where === 'session') || b.at - a.at)
    .slice(0, MOST_HITS);
}
