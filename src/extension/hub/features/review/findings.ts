import path from 'node:path';
import { type Finding, type PlacedThread, type ReviewState, SEVERITIES } from '../../../protocol/review.ts';
import { plainLine } from '../../../protocol/text.ts';
import { type Entry, ownerOf } from '../../sessions/entry.ts';

/** A file as it reads from a session's folder, which may be spelled through a symlink. */
export const pathFrom = ({ workdir, realWorkdir = workdir }: Entry, file: string): string =>
  path.relative(realWorkdir, file).replaceAll(path.sep, '/');

export const findingsOf = (entry: Entry, threads: PlacedThread[]): Finding[] =>
  threads
    .toSorted((a, b) => SEVERITIES.indexOf(a.severity ?? 'medium') - SEVERITIES.indexOf(b.severity ?? 'medium'))
    .map(({ id, file, line, status, severity, outdated, comments }) => ({
      id,
      line,
      status,
      severity,
      outdated,
      path: pathFrom(entry, file),
      summary: plainLine(comments[0]?.body.trim().split('\n')[0] ?? '', 200),
      messageIds: comments.flatMap(({ source }) => (source?.owner === ownerOf(entry) && source.messageId) || []),
    }));

/** For a review, or for any session that has made findings. One whose findings were all refused is not clean. */
export function reviewState(entry: Entry, threads: PlacedThread[], running: boolean): ReviewState | undefined {
  const own = threads.filter(({ comments }) => comments[0]?.source?.owner === ownerOf(entry));
  const { review, summary, problem } = entry;
  if (!review && !own.length) return undefined;
  // A session that has gone on to another prompt is no longer reviewing.
  const lastPromptAt = Math.max(summary?.promptAt ?? 0, entry.turnStartedAt ?? 0);
  const movedOn = own.every(({ comments }) => comments[0]!.at < lastPromptAt);
  const complete = review
    ? review.completed && (own.length > 0 || !review.refused)
    : movedOn || (summary?.turn === 'finished' && !problem);
  const state = complete ? 'complete' : running ? 'running' : 'incomplete';
  return { state, open: own.filter(({ status }) => status === 'open').length, total: own.length };
}
