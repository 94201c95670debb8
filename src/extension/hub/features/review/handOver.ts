import type { PlacedThread } from '../../../protocol/review.ts';
import { fenced } from '../../../protocol/text.ts';
import { isInside } from '../../../system/paths.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import { pathFrom } from './findings.ts';
import type { Threads } from './threads.ts';

/** `pathOf` gives a file as the agent should see it. */
function threadsPrompt(threads: PlacedThread[], pathOf: (file: string) => string): string {
  const sections = threads.map(({ id, file, line, endLine, outdated, severity, quote, comments }) =>
    [
      `## ${pathOf(file)}:${line}${endLine > line ? `-${endLine}` : ''} (${[`thread ${id}`, severity, outdated && 'the line has since changed'].filter(Boolean).join(', ')})`,
      fenced(quote),
      ...comments.map(({ author, body }) => `${author === 'You' ? 'User' : author}: ${body}`),
    ].join('\n'),
  );
  const opening =
    'Deal with these review comments. Answer each with the review_reply tool, using its thread id, and resolve those that you have fixed.';
  return `${[opening, ...sections].join('\n\n')}\n`;
}

/** The prompt that hands threads to a session, which may then answer them. */
export async function handThreads(list: SessionList, threads: Threads, key: string, ids: string[]): Promise<string> {
  await threads.follow(ids.map((id) => threads.get(id)));
  const entry = list.get(key);
  for (const id of ids) threads.update(id, { owner: ownerOf(entry) });
  return threadsPrompt(
    ids.map((id) => threads.get(id)),
    (file) => (isInside(entry.worktree ?? entry.project, file) ? pathFrom(entry, file) : file),
  );
}
