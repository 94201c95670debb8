import type { Sandbox } from './sandbox.ts';
import { ClaudeFile, CodexFile } from './transcripts.ts';

const PROJECTS = [
  'project',
  'billing',
  'mobile-app',
  'design-system',
  'infra',
  'search',
  'docs-site',
  'analytics',
  'legacy-cms',
  'experiments',
];
const WORK = [
  'Fix the flaky retry test',
  'Add CSV export',
  'Upgrade the router',
  'Profile cold start',
  'Rename the session store',
  'Explain the cache',
  'Write release notes',
];

/** Conversations of both agents across ten projects. The first `recent` are from the last few days, in eight of them. */
export function crowd(sandbox: Sandbox, total: number, recent: number): void {
  for (let index = 0; index < total; index++) {
    const folder = sandbox.folder(
      `home/${PROJECTS[Math.floor(((index * 0.618) % 1) ** 1.7 * (index < recent ? 8 : 10))]}`,
    );
    const time = Date.now() - (index < recent ? (index + 1) * 20 * 60_000 : 30 * 86_400_000 + index * 60_000);
    const branch = ['main', 'main', 'main', 'feature/export', 'fix/retries'][index % 5];
    const file =
      index % 3
        ? new ClaudeFile(folder, undefined, time)
        : new CodexFile(folder, undefined, { history_mode: 'paginated', git: { branch } }, time);
    file.turn(`${WORK[index % WORK.length]} ${index}`);
    if (file instanceof ClaudeFile) for (const record of file.records) record.gitBranch = branch;
    file.save(sandbox);
  }
}
