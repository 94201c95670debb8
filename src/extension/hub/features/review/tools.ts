import path from 'node:path';
import * as z from 'zod';
import { type ReviewComment, SEVERITIES, type Severity } from '../../../protocol/review.ts';
import { isInside, realPath } from '../../../system/paths.ts';
import { projectOf } from '../../base/projects.ts';
import type { Calling } from '../../runtime/tools/calling.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import { type Entry, ownerOf } from '../../sessions/entry.ts';
import { pathFrom } from './findings.ts';
import type { ReviewProgress } from './progress.ts';
import { readSource, type Threads } from './threads.ts';

/** Judged with symlinks resolved, so that a link in the repository leads nowhere else. */
export async function requireInRepository({ workdir }: Entry, file: string): Promise<void> {
  const { project, worktree = project } = await projectOf(workdir);
  if (!isInside(worktree, file)) throw new Error(`${file} is outside this session's repository, ${worktree}.`);
}

/** Reviewers bring their own scales, and a finding must not be lost over the word for one. */
const OTHER_WORDS: Record<string, Severity> = {
  blocker: 'critical',
  p0: 'critical',
  error: 'high',
  major: 'high',
  bug: 'high',
  p1: 'high',
  warning: 'medium',
  moderate: 'medium',
  p2: 'medium',
  minor: 'low',
  nit: 'low',
  suggestion: 'low',
  p3: 'low',
  note: 'info',
};

function checkedSeverity(given: string | undefined): Severity | undefined {
  const word = given?.trim().toLowerCase() ?? '';
  const severity =
    SEVERITIES.find((each) => each === word) ?? (Object.hasOwn(OTHER_WORDS, word) ? OTHER_WORDS[word] : undefined);
  if (word && !severity) throw new Error(`"${given}" is not a severity. Use one of ${SEVERITIES.join(', ')}.`);
  return severity;
}

const commentOf = async ({ entry, caller, messageId }: Calling, body: string): Promise<Omit<ReviewComment, 'at'>> => ({
  author: caller.agents.get(entry.agent).info.label,
  body,
  source: { owner: ownerOf(entry), messageId: await messageId() },
});

export const reviewTools = (threads: Threads, progress: ReviewProgress): Tool[] => [
  defineTool({
    name: 'review_comment',
    description:
      "Shows one code review finding on its line, in the user's editor. When you review code, call this once for each finding.",
    input: {
      path: z.string().describe('Relative to the working folder, or absolute'),
      line: z.int().describe('In the file as it is on disk now, counting from 1'),
      body: z.string().describe('The first line says what is wrong. Markdown'),
      endLine: z.int().optional(),
      severity: z
        .string()
        .optional()
        .describe(`One of: ${SEVERITIES.join(', ')}`),
    },
    annotates: true,
    async run(calling, { path: given, line, endLine = line, body, severity }) {
      const { entry } = calling;
      const file = await realPath(path.resolve(await realPath(entry.workdir), given));
      await requireInRepository(entry, file);
      const text = await readSource(file);
      const { id } = threads.create({
        file,
        text,
        severity: checkedSeverity(severity),
        range: { line, endLine },
        owners: [ownerOf(entry)],
        comment: await commentOf(calling, body),
      });
      return `Added thread ${id} at ${pathFrom(entry, file)}:${line}.`;
    },
    failed: ({ entry }) => progress.noteRefusal(entry.key),
  }),
  defineTool({
    name: 'review_reply',
    description: "Answers a review thread in the user's editor.",
    input: {
      threadId: z.string(),
      body: z.string(),
      resolve: z.boolean().optional().describe('True once it is fixed'),
    },
    annotates: true,
    async run(calling, { threadId, body, resolve }) {
      const { entry } = calling;
      const { id, file, owners, status, comments } = threads.get(threadId.trim());
      if (!owners.includes(ownerOf(entry))) await requireInRepository(entry, file);
      // A reviewer that comes back to its own finding, and does not agree that it is fixed, still objects.
      const reopens = !resolve && status === 'resolved' && comments[0]?.source?.owner === ownerOf(entry);
      threads.update(id, {
        comment: await commentOf(calling, body),
        owner: ownerOf(entry),
        ...((resolve || reopens) && { status: resolve ? 'resolved' : 'open' }),
      });
      if (reopens) return 'Replied, which opened your finding again. If it is fixed, reply with resolve.';
      return resolve ? 'Replied, and resolved the thread.' : 'Replied.';
    },
  }),
];
