import fs from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { serial } from '../../../protocol/async.ts';
import type { WindowContext } from '../../../protocol/hub.ts';
import { obj, parseJson, str } from '../../../protocol/json.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { oneLine } from '../../../protocol/text.ts';
import { findProgram } from '../../base/program.ts';
import { runProgram } from '../../base/processes/run.ts';
import type { SessionLink, Tracker } from './tracker.ts';

/** `bd` finds metadata only by a whole key, so every linked bead has this one beside the key of each session. */
const LINKED = 'muster';
const SESSION_KEY = 'muster.session.';
const UNLIMITED = ['--limit', '0'];
const STATES = new Map<unknown, Task['state']>([
  ['in_progress', 'in progress'],
  ['hooked', 'in progress'],
  ['blocked', 'blocked'],
  ['deferred', 'deferred'],
  ['closed', 'done'],
]);

const beadsSchema = z
  .array(
    z.object({
      id: z.string(),
      title: z.string(),
      updated_at: z.string(),
      status: z.string().nullish(),
      labels: z.array(z.string()).nullish(),
      await_type: z.string().nullish(),
      metadata: z.unknown().optional(),
    }),
  )
  .nullable();

const ownersIn = (metadata: unknown): string[] =>
  Object.entries(obj(metadata))
    .filter(([key]) => key.startsWith(SESSION_KEY))
    .map(([, value]) => obj(typeof value === 'string' ? parseJson(value) : value))
    .flatMap(({ agent, id }) => (str(agent) && str(id) ? [`${str(agent)}:${str(id)}`] : []));

export class Beads implements Tracker {
  /** Runs `bd` commands one at a time, because the storage of beads allows only one writer. */
  private readonly oneAtATime = serial();

  constructor(private readonly timeoutMs = 15_000) {}

  tracks(project: string): Promise<boolean> {
    return fs.stat(path.join(project, '.beads')).then(
      (stats) => stats.isDirectory(),
      () => false,
    );
  }

  async read(project: string, context: WindowContext): Promise<Task[]> {
    const list = async (...args: string[]): Promise<NonNullable<z.infer<typeof beadsSchema>>> => {
      const printed = parseJson(await this.bd(project, context, '--readonly', ...args));
      const { data, success } = beadsSchema.safeParse(
        Object.hasOwn(obj(printed), 'schema_version') ? obj(printed).data : printed,
      );
      if (!success) throw new Error('bd printed something other than a list of beads.');
      return data ?? [];
    };
    const beads = [
      ...(await list('list', ...UNLIMITED)),
      ...(await list('list', '--has-metadata-key', LINKED, '--all', ...UNLIMITED)),
      ...(await list('gate', 'list', ...UNLIMITED)).filter((gate) => gate.await_type === 'human'),
    ];
    // A bead that waits for another keeps the status "open". Not every version can list those.
    const blocked = new Set((await list('blocked').catch(() => [])).map(({ id }) => id));
    return [...new Map(beads.map((bead) => [bead.id, bead])).values()].map(
      ({ id, title, status, labels, await_type, updated_at, metadata }) => ({
        id: oneLine(id, 100),
        title: oneLine(title, 200),
        state: STATES.get(status) ?? (blocked.has(id) ? 'blocked' : 'open'),
        waitsForPerson:
          status !== 'closed' && (await_type === 'human' || !!labels?.includes(context.settings.beads.label)),
        updatedAt: Date.parse(updated_at) || 0,
        owners: ownersIn(metadata),
      }),
    );
  }

  async link(project: string, context: WindowContext, taskId: string, link: SessionLink): Promise<void> {
    if (!/^\w[\w.-]*$/.test(taskId)) throw new Error(`"${taskId}" is not the id of a bead.`);
    const key = SESSION_KEY + `${link.agent}_${link.id}`.replace(/\W/g, '_');
    await this.bd(project, context, 'update', taskId, '--metadata', JSON.stringify({ [LINKED]: true, [key]: link }));
  }

  private bd(cwd: string, context: WindowContext, ...args: string[]): Promise<string> {
    return this.oneAtATime(async () => {
      const { file, env } = await findProgram(
        { label: 'Beads', command: context.settings.beads.path || 'bd', setting: 'muster.beads.path' },
        context.env,
      );
      // These two variables would make `bd` use the same database for every project.
      const { BEADS_DIR: _folder, BEADS_DB: _database, ...ofProject } = env;
      const { code, stdout, stderr } = await runProgram(file, [...args, '--json'], {
        cwd,
        // Muster's polling must not turn into usage reports.
        env: { ...ofProject, BD_DISABLE_METRICS: '1' },
        timeoutMs: this.timeoutMs,
      });
      if (code !== 0)
        throw new Error(`bd failed: ${oneLine(str(obj(parseJson(stdout)).error) ?? (stderr || stdout), 300)}`);
      return stdout;
    });
  }
}
