import { type Json, obj, objects, str, strings } from '../../../protocol/json.ts';
import { messageOf } from '../../../protocol/text.ts';
import { realPath } from '../../history/projects.ts';
import { checkedUuid } from '../paths.ts';
import { isTrusted } from './trust.ts';
import type { AppServer } from './server.ts';

export interface OpenedThread {
  id: string;
  settings: Json;
}

/** The sandbox that Codex would have chosen by itself, as fields of `thread/settings/update`. */
async function usualSandbox(config: Json, cwd: string): Promise<Json | undefined> {
  if (config.default_permissions) return { permissions: config.default_permissions };
  const mode =
    str(config.sandbox_mode) ?? ((await isTrusted(obj(config.projects), cwd)) ? 'workspace-write' : 'read-only');
  if (mode === 'danger-full-access') return { permissions: ':danger-full-access' };
  if (mode !== 'workspace-write') return undefined;
  const options = obj(config.sandbox_workspace_write);
  const sandboxPolicy = {
    type: 'workspaceWrite',
    writableRoots: strings(options.writable_roots),
    networkAccess: options.network_access === true,
    excludeTmpdirEnvVar: options.exclude_tmpdir_env_var === true,
    excludeSlashTmp: options.exclude_slash_tmp === true,
  };
  return { sandboxPolicy };
}

async function confirmed(server: AppServer, reply: Json, workdir: string, expectedId?: string): Promise<OpenedThread> {
  const [id, cwd] = [str(obj(reply.thread).id), str(reply.cwd) ?? ''];
  if (id && id === (expectedId ?? id) && (await realPath(cwd)) === (await realPath(workdir)))
    return { id, settings: reply };
  await server.request('thread/unsubscribe', { threadId: id }).catch(() => {});
  throw new Error(`Codex opened conversation ${id} in ${cwd}, which is not what was asked for. No prompt was sent.`);
}

/**
 * Starting a thread with a writable sandbox makes Codex write the folder into config.toml as trusted.
 * So every thread starts read-only, and is then given its usual sandbox.
 */
export async function startThread(server: AppServer, cwd: string, config: Json): Promise<OpenedThread> {
  const sandbox = await usualSandbox(obj((await server.request('config/read', { cwd })).config), cwd);
  const thread = await confirmed(
    server,
    await server.request('thread/start', { cwd, sandbox: 'read-only', config }),
    cwd,
  );
  if (!sandbox) return thread;
  await server.request('thread/settings/update', { threadId: thread.id, ...sandbox });
  return {
    id: thread.id,
    settings: { ...thread.settings, ...sandbox, activePermissionProfile: { id: sandbox.permissions } },
  };
}

/** Passes no overrides, so that the thread comes back as it was. */
export async function resumeThread(
  server: AppServer,
  id: string,
  workdir: string,
  config?: Json,
): Promise<OpenedThread> {
  const reply = await server
    .request('thread/resume', { threadId: checkedUuid(id), excludeTurns: true, config })
    .catch((error: unknown) => {
      const text = messageOf(error);
      if (text.includes('active writer'))
        throw new Error('Another Codex process has this conversation open. Close it there, then try again.');
      throw text.includes('is archived')
        ? new Error(`Codex has archived this conversation. Run "codex unarchive ${id}", then try again.`)
        : error;
    });
  return confirmed(server, reply, workdir, id);
}

/** The turn that holds an item. Codex rewinds and forks by whole turns. */
export async function turnOf(server: AppServer, threadId: string, itemId: string): Promise<string> {
  for (let cursor: unknown; ;) {
    const page = await server.request('thread/turns/list', { threadId, cursor, limit: 20, itemsView: 'full' });
    const turn = objects(page.data).find(({ items }) => objects(items).some(({ id }) => id === itemId));
    if (turn) return str(turn.id) ?? '';
    cursor = page.nextCursor;
    if (!cursor)
      throw new Error(
        'Codex cannot go back to that message. Conversations in its older format cannot be rewound or forked part-way.',
      );
  }
}

export async function forkThread(
  server: AppServer,
  source: { id: string; messageId: string },
  workdir: string,
  config: Json,
): Promise<OpenedThread> {
  const threadId = checkedUuid(source.id);
  const lastTurnId = await turnOf(server, threadId, source.messageId);
  return confirmed(
    server,
    await server.request('thread/fork', { threadId, lastTurnId, excludeTurns: true, config }),
    workdir,
  );
}
