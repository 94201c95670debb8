import { type Json, obj, objects, str } from '../../../protocol/json.ts';
import { messageOf } from '../../../protocol/text.ts';
import { realPath } from '../../../system/paths.ts';
import { checkedUuid } from '../../base/paths.ts';
import { untrustedSandbox } from './permissions.ts';
import type { AppServer } from './server.ts';
import { trustLevel } from './trust.ts';

export interface OpenedThread {
  id: string;
  settings: Json;
}

async function confirmed(server: AppServer, reply: Json, workdir: string, expectedId?: string): Promise<OpenedThread> {
  const [id, cwd] = [str(obj(reply.thread).id), str(reply.cwd) ?? ''];
  if (id && id === (expectedId ?? id) && (await realPath(cwd)) === (await realPath(workdir)))
    return { id, settings: reply };
  await server.request('thread/unsubscribe', { threadId: id }).catch(() => {});
  throw new Error(`Codex opened session ${id} in ${cwd}, which is not what was asked for. No prompt was sent.`);
}

/**
 * Starting a thread with a writable sandbox makes Codex write a folder that it has not been asked about into config.toml
 * as trusted. So there a thread starts read-only, and is then given its usual sandbox.
 */
export async function startThread(server: AppServer, cwd: string, config: Json): Promise<OpenedThread> {
  const { config: own, origins } = await server.request('config/read', { cwd });
  if (await trustLevel(obj(obj(own).projects), cwd))
    return confirmed(server, await server.request('thread/start', { cwd, config }), cwd);
  const sandbox = untrustedSandbox(obj(own), obj(origins));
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
        throw new Error('Another Codex process has this session open. Close it there, then try again.');
      throw text.includes('is archived')
        ? new Error(`Codex has archived this session. Run "codex unarchive ${id}", then try again.`)
        : error;
    });
  return confirmed(server, reply, workdir, id);
}

/** The turn that holds an item. Codex rewinds and forks by whole turns. */
export async function turnOf(server: AppServer, threadId: string, itemId: string): Promise<Json> {
  for (let cursor: unknown; ;) {
    const page = await server.request('thread/turns/list', { threadId, cursor, limit: 20, itemsView: 'full' });
    const turn = objects(page.data).find(({ items }) => objects(items).some(({ id }) => id === itemId));
    if (turn) return turn;
    cursor = page.nextCursor;
    if (!cursor)
      throw new Error(
        'Codex cannot go back to that message. Sessions in its older format cannot be rewound or forked part-way.',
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
  const turn = await turnOf(server, threadId, source.messageId);
  // A turn that is still running cannot be copied, so the fork ends before it.
  const running = turn.status === 'inProgress' || (turn.status === 'interrupted' && !turn.completedAt);
  if (running) {
    const { data } = await server.request('thread/turns/list', { threadId, limit: 2, itemsView: 'notLoaded' });
    if (objects(data).length < 2) throw new Error('There is no finished turn to fork from yet.');
  }
  const end = { [running ? 'beforeTurnId' : 'lastTurnId']: turn.id };
  return confirmed(
    server,
    await server.request('thread/fork', { threadId, ...end, cwd: workdir, excludeTurns: true, config }),
    workdir,
  );
}
