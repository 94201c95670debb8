import path from 'node:path';
import { type Finding, type PlacedThread, SEVERITIES } from '../../../protocol/review.ts';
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
