// Findings that an agent reports through a tool of its own, as review threads.
import path from 'node:path';
import { serial } from '../../../protocol/async.ts';
import type { ReportedFinding } from '../../../protocol/review.ts';
import { realPath } from '../../../system/paths.ts';
import { logError } from '../../base/log.ts';
import type { Services } from '../../app/wiring.ts';
import { ownerOf } from '../../sessions/entry.ts';
import { readSource } from './threads.ts';
import { requireInRepository } from './tools.ts';

async function addFinding(
  { list, threads, agents, history }: Services,
  key: string,
  callId: string,
  finding: ReportedFinding,
): Promise<void> {
  const entry = list.get(key);
  const owner = ownerOf(entry);
  // The path is from the top of the repository.
  const file = await realPath(path.resolve(entry.worktree ?? entry.project, finding.path));
  const headline = (body = ''): string | undefined => body.split('\n')[0];
  const alike = threads
    .of(owner)
    .filter((thread) => thread.file === file && headline(thread.comments[0]?.body) === headline(finding.body));
  const same = alike.filter(({ comments }) => comments[0]?.body === finding.body);
  if (finding.settled) {
    // The agent reports its findings again once it has fixed them, by when their lines may have moved.
    const open = (same.length || alike.length > 1 ? same : alike).filter(({ status }) => status === 'open');
    const fixed = open.find(({ base }) => base.line === finding.line) ?? open[0];
    return fixed && threads.update(fixed.id, { status: 'resolved' });
  }
  await requireInRepository(entry, file);
  const text = await readSource(file);
  // The agent cannot be told that a line does not exist, and the finding is worth more than its place.
  const line = Math.max(1, Math.min(finding.line, text.trimEnd().split('\n').length));
  const known = same.find((thread) => thread.base.line === line || thread.line === line);
  if (known) return known.status === 'resolved' ? threads.update(known.id, { status: 'open' }) : undefined;
  const messageId = (await history.locate(key, [callId])).get(callId)?.id;
  const comment = { author: agents.get(entry.agent).info.label, body: finding.body, source: { owner, messageId } };
  threads.create({ file, text, severity: finding.severity, range: { line, endLine: line }, owners: [owner], comment });
}

/** A finding that cannot become a thread is still on its call's card, and a review that has one is not clean. */
export function takeReportedFindings(services: Services): void {
  const inTurn = serial();
  services.changes.on('findings', (key, callId, findings) => {
    const refuse = (): void => {
      const review = services.list.find(key)?.review;
      if (review) services.list.update(key, { review: { ...review, refused: true } });
    };
    for (const finding of findings)
      inTurn(() => addFinding(services, key, callId, finding).catch(refuse)).catch(logError);
  });
}
