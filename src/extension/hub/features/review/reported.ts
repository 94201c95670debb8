// Findings that an agent reports through a tool of its own, as review threads.
import path from 'node:path';
import { serial } from '../../../protocol/async.ts';
import type { ReportedFinding } from '../../../protocol/review.ts';
import { realPath } from '../../../system/paths.ts';
import type { Agents } from '../../agents/index.ts';
import { logError } from '../../base/log.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { ReviewProgress } from './progress.ts';
import { readSource, type Threads } from './threads.ts';
import { requireInRepository } from './tools.ts';

export interface FindingNeeds {
  list: SessionList;
  agents: Agents;
  history: ConversationHistory;
  threads: Threads;
}

async function addFinding(
  { list, threads, agents, history }: FindingNeeds,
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
  const comment = { author: agents.labelOf(entry.agent), body: finding.body, source: { owner, messageId } };
  threads.create({ file, text, severity: finding.severity, range: { line, endLine: line }, owners: [owner], comment });
}

/**
 * Turns reported findings into threads. One that cannot become a thread still shows on its tool call's card, and keeps
 * the review from reading as "no findings".
 */
export function takeReportedFindings(
  conversations: Conversations,
  progress: ReviewProgress,
  needs: FindingNeeds,
): void {
  const oneAtATime = serial();
  conversations.on('findings', (key, callId, findings) => {
    const refuse = (): void => progress.noteRefusal(key);
    for (const finding of findings)
      oneAtATime(() => addFinding(needs, key, callId, finding).catch(refuse)).catch(logError);
  });
}
