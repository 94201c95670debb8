import fs from 'node:fs/promises';
import os from 'node:os';
import type { WindowContext } from '../../../protocol/hub.ts';
import { megabytes } from '../../../protocol/limits.ts';
import type { Check } from '../../../protocol/setup.ts';
import { tasksText } from '../../../protocol/tasks.ts';
import { count, messageOf, oneLine } from '../../../protocol/text.ts';
import type { Agent } from '../../agents/contract.ts';
import { findGit } from '../../base/git/run.ts';
import { runProgram } from '../../base/processes/run.ts';
import type { Program } from '../../base/program.ts';
import type { Places } from '../../sessions/places.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Indexing } from '../search/index.ts';
import type { Tasks } from '../tasks/index.ts';

const OLDEST_GIT = '2.38';
const LOW_DISK_BYTES = 500 * 1024 * 1024;

export interface SetupNeeds {
  places: Places;
  tasks: Tasks;
  indexing: Indexing;
  folder: string;
}

/** `work` adds facts as it learns them, so that a failure keeps those before it. */
async function check(subject: string, work: (facts: string[]) => unknown): Promise<Check> {
  const facts: string[] = [];
  try {
    await work(facts);
    return { subject, facts };
  } catch (error) {
    return { subject, facts, problem: messageOf(error) };
  }
}

async function versionOf({ file, env }: Program): Promise<string> {
  const { code, stdout } = await runProgram(file, ['--version'], { env, cwd: os.homedir(), timeoutMs: 15_000 }).catch(
    () => ({ code: 1, stdout: '' }),
  );
  return `Version: ${(code === 0 && oneLine(stdout.trim().split('\n')[0]!, 80)) || 'not given'}`;
}

const checkAgent = ({ places }: SetupNeeds, agent: Agent, context: WindowContext): Promise<Check> =>
  check(agent.info.label, async (facts) => {
    const program = await agent.program(context).catch((error: unknown) => {
      facts.push('Muster needs only one of the agents');
      throw error;
    });
    facts.push(`Program: ${program.file}`);
    if (!context.trusted)
      throw new Error(
        'Nothing is run in Restricted Mode. Run "Manage Workspace Trust" to check its version and login.',
      );
    facts.push(await versionOf(program));
    await agent.requireLogin?.(context);
    facts.push(agent.requireLogin ? 'Login: present' : 'Login: known only when a session starts');
    const coverage = places.coverage().find((each) => each.agent === agent.info.name && !each.host);
    if (agent.home(context.env))
      facts.push(`${count(coverage?.sessions ?? 0, 'transcript')} in ${agent.home(context.env)}`);
    if (coverage?.problems.length) throw new Error(`${coverage.problems[0]} Then run "Muster: Check Again".`);
  });

export async function checkSetup(needs: SetupNeeds, { agents, context }: Caller): Promise<Check[]> {
  const { places, tasks, indexing, folder } = needs;
  await Promise.all([places.sweep(), tasks.readAll()]);
  const hosts = Map.groupBy(
    places.coverage().filter(({ host }) => host),
    ({ host }) => host,
  );
  return Promise.all([
    ...agents.all.map((agent) => checkAgent(needs, agent, context)),
    ...agents.absent.map(async (agent) => ({
      subject: agent.info.label,
      absent: true,
      facts: ['Optional', await agent.program(context).then(({ file }) => `Program: ${file}`, messageOf)],
    })),
    check('Git', async (facts) => {
      facts.push('Needed to show and undo changes, and for worktrees and reviews');
      const program = await findGit(context.env);
      const version = await versionOf(program);
      facts.push(`Program: ${program.file}`, version);
      if ((/\d+\.\d+/.exec(version)?.[0] ?? '0').localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0)
        throw new Error(`Worktrees need git ${OLDEST_GIT} or later. Update it.`);
    }),
    ...[...hosts].map(([host, covered]) =>
      check(`Host ${host}`, (facts) => {
        const problem =
          covered.flatMap(({ problems }) => problems)[0] ??
          (covered.some(({ listedAt }) => !listedAt) && 'It has not answered yet. Check again in a moment.');
        if (problem) throw new Error(problem);
        facts.push(
          count(
            covered.reduce((sum, { sessions }) => sum + sessions, 0),
            'transcript',
          ),
        );
      }),
    ),
    check('Tasks', (facts) => {
      const projectTasks = tasks.projectTasks();
      facts.push(
        ...(projectTasks.length
          ? projectTasks.map((each) => `${each.project}: ${tasksText(each)}`)
          : ['No recent project uses Beads']),
      );
      if (projectTasks.some(({ problem }) => problem))
        throw new Error('Open that project in a trusted window, and see that "bd list" works there.');
    }),
    check('Storage', async (facts) => {
      const { bavail, bsize } = await fs.statfs(folder);
      facts.push(
        `Folder: ${folder}`,
        `Search index: ${indexing.complete ? 'up to date' : `${count(indexing.pending, 'conversation')} to read`}`,
      );
      await fs
        .access(folder, fs.constants.W_OK)
        .catch(() => Promise.reject(new Error('It cannot be written to. Give your user write access.')));
      if (bavail * bsize < LOW_DISK_BYTES)
        throw new Error(
          `Only ${megabytes(bavail * bsize)} are free. Free some space, or markers and drafts cannot be saved.`,
        );
    }),
  ]);
}
