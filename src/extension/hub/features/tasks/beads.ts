import fs from 'node:fs/promises';
import path from 'node:path';
import * as z from 'zod';
import { serial } from '../../../protocol/async.ts';
import type { WindowContext } from '../../../protocol/hub.ts';
import { obj, objects, parseJson, str } from '../../../protocol/json.ts';
import type { Task } from '../../../protocol/tasks.ts';
import { oneLine } from '../../../protocol/text.ts';
import { runProgram } from '../../base/processes/run.ts';
import { findProgram } from '../../base/program.ts';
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

/** The states of the categories that a project can give to statuses of its own. */
const CATEGORIES = new Map<unknown, Task['state']>([
  ['wip', 'in progress'],
  ['frozen', 'deferred'],
  ['done', 'done'],
]);
/** Even with `--readonly`, a command can end by reporting its use, backing up, exporting or pushing. */
const NO_SIDE_EFFECTS = {
  BD_DISABLE_METRICS: '1',
  BD_BACKUP_ENABLED: 'false',
  BD_BACKUP_GIT_PUSH: 'false',
  BD_EXPORT_AUTO: 'false',
  BD_DOLT_AUTO_PUSH: 'false',
};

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
    const ask = async (...args: string[]): Promise<unknown> => {
      const printed = parseJson(await this.bd(project, context, '--readonly', ...args));
      return Object.hasOwn(obj(printed), 'data') ? obj(printed).data : printed;
    };
    const list = async (...args: string[]): Promise<NonNullable<z.infer<typeof beadsSchema>>> => {
      const { data, success } = beadsSchema.safeParse(await ask(...args));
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
    const hasOwn = beads.some(({ status }) => status && status !== 'open' && !STATES.has(status));
    const own = hasOwn ? objects(obj(await ask('statuses').catch(() => ({}))).custom_statuses) : [];
    const stateOf = (status: unknown): Task['state'] | undefined =>
      STATES.get(status) ?? CATEGORIES.get(own.find(({ name }) => name === status)?.category);
    return [...new Map(beads.map((bead) => [bead.id, bead])).values()].map(
      ({ id, title, status, labels, await_type, updated_at, metadata }) => ({
        id: oneLine(id, 100),
        title: oneLine(title, 200),
        state: stateOf(status) ?? (blocked.has(id) ? 'blocked' : 'open'),
        waitsForPerson:
          stateOf(status) !== 'done' && (await_type === 'human' || !!labels?.includes(context.settings.beads.label)),
        updatedAt: Date.parse(updated_at) || 0,
        owners: ownersIn(metadata),
      }),
    );
  }

  async link(project: string, context: WindowContext, taskId: string, link: SessionLink): Promise<void> {
    if (!/^\w[\w.-]*$/.test(taskId)) throw new Error(`"${taskId}" is not the id of a bead.`);
    const key = SESSION_KEY + `${link.agent}_${link.id}`.replace(/\W/g, '_');
    // An update makes its bead the one that a later "bd close" without an id acts on, so that is put back.
    const file = path.join(project, '.beads', 'last-touched');
    const touched = (): Promise<string | undefined> => fs.readFile(file, 'utf8').catch(() => undefined);
    const before = await touched();
    await this.bd(project, context, 'update', taskId, '--metadata', JSON.stringify({ [LINKED]: true, [key]: link }));
    if ((await touched())?.trim() === taskId) await (before === undefined ? fs.rm(file) : fs.writeFile(file, before));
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
        env: { ...ofProject, ...NO_SIDE_EFFECTS },
        timeoutMs: this.timeoutMs,
      });
      if (code !== 0)
        throw new Error(`bd failed: ${oneLine(str(obj(parseJson(stdout)).error) ?? (stderr || stdout), 300)}`);
      return stdout;
    });
  }
}
