import type { Option } from '../../../protocol/live.ts';
import type { ReviewRequest } from '../../../protocol/review.ts';
import { oneLine } from '../../../protocol/text.ts';
import { git } from '../../base/git/run.ts';
import { requireFolder } from '../../runtime/launcher.ts';
import { checkPrompt } from '../../runtime/queues.ts';
import type { Caller, Trust } from '../../sessions/trust.ts';
import type { SideWork } from '../links/index.ts';
import type { Starter } from '../starting/index.ts';
import type { ReviewProgress } from './progress.ts';
import { describeScope, requireRepository, type ScopeNeeds } from './scope.ts';

const METHOD = `Report each finding with the review_comment tool: one call for each, on the line where the problem is, in the file as it is on disk now. \
Findings that are only in your reply do not reach the editor, so keep that for what has no line, such as a deleted file. \
Look for bugs, regressions, security problems and missing tests before style. Change nothing, and propose no plan. End with a short summary.`;

const AGAIN = `Report an earlier finding again if it still holds. One that you do not report counts as dealt with.`;

interface StartNeeds extends ScopeNeeds {
  trust: Trust;
  starter: Starter;
  sideWork: SideWork;
  progress: ReviewProgress;
}

/**
 * A review is an ordinary session, in the agent's read-only mode, with a prompt that gives the scope. Returns its key.
 */
export async function startReview(
  needs: StartNeeds,
  caller: Caller,
  { agent: name, workdir, scope, instructions, sourceKey }: ReviewRequest,
): Promise<string> {
  const { trust, starter, sideWork, progress } = needs;
  const agent = caller.agents.get(name);
  if (agent.info.lacks.tools) throw new Error(agent.info.lacks.tools);
  await requireFolder(workdir);
  // Git runs a repository's own filters.
  await trust.require(workdir, caller, agent);
  const { title, text } = await describeScope(needs, workdir, caller, scope);
  const prompt = {
    text: [`Review ${title}.`, instructions?.trim(), METHOD, text].filter(Boolean).join('\n\n'),
    images: [],
  };
  checkPrompt(prompt);
  const choices = { agent: name, workdir, title: oneLine(`Review of ${title}`, 120) };
  const fields = { ...(await starter.prepare(caller, choices)), chosen: agent.readOnly };
  const alongside = (key: string, promptId?: string): void => progress.begin(key, promptId);
  return sourceKey
    ? sideWork.add(caller, fields, { sourceKey, origin: 'review', prompt, alongside })
    : starter.start(caller, fields, prompt.text, alongside);
}

export async function promptAgain(needs: ScopeNeeds, caller: Caller, workdir: string, key: string): Promise<string> {
  const { title, text } = await describeScope(needs, workdir, caller, { type: 'session', key });
  return [`Review ${title} again. Its author has worked on your findings.`, AGAIN, METHOD, text].join('\n\n');
}

/** What a repository offers as a base, or as a commit to review. */
export async function revisions(
  trust: Trust,
  caller: Caller,
  workdir: string,
  which: 'branches' | 'commits',
): Promise<Option[]> {
  await trust.require(workdir, caller);
  const run = (...args: string[]): Promise<string> => git(workdir, caller.context.env, ...args);
  await requireRepository(run, workdir);
  const args =
    which === 'commits'
      ? ['log', '-n', '200', '--no-show-signature', '--format=%H%x00%s%x00%h, %ar']
      : [
          'for-each-ref',
          '--count=500',
          '--sort=-committerdate',
          '--format=%(refname:short)%00%(refname:short)%00%(if)%(HEAD)%(then)*%(else)%(committerdate:relative)%(end)',
          'refs/heads',
          'refs/remotes',
        ];
  const options = (await run(...args).catch(() => ''))
    .split('\n')
    .filter(Boolean)
    .map((line) => line.split('\0'))
    .map(([value = '', label = '', description]) => ({ value, label, description }));
  const isUsual = ({ value }: Option): number => Number(/^(origin\/)?(main|master|develop)$/.test(value));
  return options.filter(({ description }) => description !== '*').toSorted((a, b) => isUsual(b) - isUsual(a));
}
