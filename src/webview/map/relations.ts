// What joins sessions on the map.
import type { Origin } from '../../extension/protocol/session.ts';
import type { Look, MapSession } from '../../extension/protocol/map.ts';

/** What sessions gather around within a project. The main branch is the project itself. */
export const topicOf = ({ task, purpose, branch }: Look): string | undefined =>
  task ? `${task.id} ${task.title}` : (purpose ?? (/^(main|master|HEAD)$/.test(branch ?? '') ? undefined : branch));

export interface Edge {
  from: string;
  to: string;
  type: Origin | 'link';
}

export const edgesOf = (sessions: MapSession[]): Edge[] => {
  const origins = sessions.flatMap(({ key, origin }): Edge[] =>
    origin?.key ? [{ from: origin.key, to: key, type: origin.type }] : [],
  );
  const links = sessions.flatMap(({ key, links: targets = [] }) =>
    targets.map((to): Edge => ({ from: key, to, type: 'link' })),
  );
  return [...new Map([...links, ...origins].map((edge) => [[edge.from, edge.to].toSorted().join(), edge])).values()];
};
