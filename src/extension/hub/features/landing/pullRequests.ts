// Pull requests, through the person's own `git push` and `gh`. Nothing here runs unless they ask.
import { obj, objects, parseJson } from '../../../protocol/json.ts';
import type { PullRequest } from '../../../protocol/worktrees.ts';
import { type Git, GitError } from '../../base/git/run.ts';
import { stage } from '../../base/git/trees.ts';
import { runProgram } from '../../base/processes/run.ts';
import { findProgram } from '../../base/program.ts';
import type { Found, Worktrees } from '../worktrees/index.ts';
import { failedCommit } from './refusals.ts';
import { hooksOf } from './rehearsal.ts';
import { messagesSince, requireIdentity, requireNoneCopied, requireNoneCopiedEver, workIn } from './work.ts';

const GH_MS = 60_000;
const MOST_LISTED = 200;
const FIELDS = 'headRefName,headRepositoryOwner,isCrossRepository,number,state,url';

async function gh({ folder, env }: Git, args: string[], input?: string): Promise<string> {
  const { file } = await findProgram(
    { label: 'GitHub CLI', command: 'gh', installFrom: 'https://cli.github.com' },
    env,
  );
  const quiet = { ...env, GH_PROMPT_DISABLED: '1', GH_NO_UPDATE_NOTIFIER: '1', NO_COLOR: '1' };
  const { code, stdout, stderr } = await runProgram(file, args, { cwd: folder, env: quiet, input, timeoutMs: GH_MS });
  if (code) throw new Error(`gh failed: ${stderr.trim()}`);
  return stdout;
}

/** The latest pull request of each branch. A stranger's fork can have a branch of the same name, and does not count. */
export async function listPullRequests(git: Git, branch?: string): Promise<Map<string, PullRequest>> {
  const args = ['pr', 'list', '--state=all', `--limit=${MOST_LISTED}`, `--json=${FIELDS}`];
  const remotes = (await git.line('remote', '--verbose')).toLowerCase().split(/[/:]+/);
  const listed = objects(parseJson(await gh(git, branch ? [...args, `--head=${branch}`] : args))).filter(
    ({ isCrossRepository, headRepositoryOwner }) =>
      !isCrossRepository || remotes.includes(String(obj(headRepositoryOwner).login).toLowerCase()),
  );
  return new Map(
    listed
      .toSorted((a, b) => Number(a.number) - Number(b.number))
      .map(({ headRefName, number, state, url }) => [
        String(headRefName),
        { number: Number(number), state: String(state).toLowerCase(), url: String(url) },
      ]),
  );
}

async function remoteOf(git: Git, branch: string): Promise<string> {
  const remotes = (await git.line('remote')).split('\n').filter(Boolean);
  const settings = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`];
  const named = await Promise.all(settings.map((name) => git.ask('config', name)));
  const remote = [...named, 'origin', remotes[0]].find((name) => remotes.includes(name!));
  if (!remote) throw new Error('This repository has no remote to push to.');
  return remote;
}

/** Commits what is uncommitted, pushes the branch, and opens a pull request unless one is open. */
export async function createPullRequest(
  { row, git, look }: Found,
  title: string,
  { occupants, records }: Worktrees,
): Promise<PullRequest> {
  const { branch, base, standing } = row;
  if (!title.trim()) throw new Error('A pull request needs a title.');
  if (!branch) throw new Error('It has a detached head, so there is no branch to push.');
  if (!base) throw new Error('It has no base branch.');
  const { edits, status } = await workIn(git, base, occupants);
  if (!standing?.dirty && !look?.changed.size) throw new Error(`It has nothing that ${base} lacks.`);
  const { included } = records.get(row.path) ?? {};
  requireNoneCopied(edits.present, included);
  await requireNoneCopiedEver(git, base, included);
  const { folder: hooks } = await hooksOf(git.in(row.project));
  const remote = await remoteOf(git, branch);
  // Asking first means that nothing is committed or pushed if gh is missing or has no login.
  const existing = (await listPullRequests(git, branch)).get(branch);
  if (status.dirty.size) {
    await requireIdentity(git);
    const index = await git.line('write-tree');
    await stage(git, edits);
    await git.run(['commit', '--quiet', '--file=-'], { input: title, hooks }).catch(async (error: unknown) => {
      await git.run(['read-tree', '--reset', index]);
      throw error instanceof GitError ? failedCommit(error.output) : error;
    });
  }
  const ref = `refs/heads/${branch}`;
  await git.run(['push', '--quiet', '--set-upstream', '--', remote, `${ref}:${ref}`], { hooks });
  if (existing?.state === 'open') return existing;
  const messages = (await messagesSince(git, base)).filter((message) => message !== title.trim());
  const args = ['pr', 'create', `--base=${base}`, `--title=${title.trim()}`, '--body-file=-'];
  const url = (await gh(git, args, messages.join('\n\n'))).trim().split('\n').at(-1)!;
  return { url, number: Number(/\d+$/.exec(url)?.[0]), state: 'open' };
}
