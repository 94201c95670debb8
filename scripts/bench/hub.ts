// The hub's own bundle, through a window's connection, beside the agents' own means.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentProcess } from '../../src/extension/hub/agents/agentProcess.ts';
import { Calls } from '../../src/extension/hub/agents/calls.ts';
import { type Json, objects } from '../../src/extension/protocol/json.ts';
import { Client, type ClientOptions } from '../../test/support/client.ts';
import { PROGRAMS, Sandbox } from '../../test/support/sandbox.ts';
import { ClaudeFile } from '../../test/support/transcripts.ts';
import { type History, RARE_WORD } from './generate.ts';
import { bound, compare, median, p95, repeated, timed } from './measure.ts';
import { boundStall, type Stall, WATCH_STALLS } from './stalls.ts';

export const STORAGE = 'data/User/globalStorage/muster.muster';

export async function when(condition: () => unknown, everyMs = 2): Promise<void> {
  while (!(await condition())) await sleep(everyMs);
}

/** Starts a hub that notes its main thread's longest stall, and when each numbered token left an agent. */
export function connect(sandbox: Sandbox, options: ClientOptions = {}): Promise<Client> {
  const monitor = sandbox.write(
    'monitor.cjs',
    `if (require('worker_threads').isMainThread) setImmediate(() => {
    ${WATCH_STALLS}
    const tokens = [];
    require('diagnostics_channel').subscribe('child_process', ({ process: child }) => child.once('spawn', () => child.stdout?.on('newListener', function first(name) {
      if (name !== 'data') return;
      this.off('newListener', first).on('data', (chunk) => { for (const [, number] of String(chunk).matchAll(/token(\\d+);/g)) tokens[number] ??= Date.now(); });
    })));
    process.on('SIGUSR2', () => require('fs').writeFileSync(__dirname + '/notes', JSON.stringify({ stall: stalls.running ? stalls.stop() : stalls.start(), tokens })));
  });`,
  );
  const runtime = sandbox.write('hub-runtime', `#!/bin/sh\nexec '${process.execPath}' --require '${monitor}' "$@"\n`);
  fs.chmodSync(runtime, 0o755);
  return Client.connect(sandbox, { storage: STORAGE, runtime, ...options });
}

export async function hubNotes({ sandbox, link }: Client): Promise<{ stall: Stall; tokens: number[] }> {
  const file = sandbox.write('notes', '');
  process.kill(link.pid, 'SIGUSR2');
  await when(() => fs.statSync(file).size);
  return JSON.parse(fs.readFileSync(file, 'utf8'));
}

/** One call starts the monitor, and the next stops it and has the result. It costs CPU itself while it runs. */
export const longestStall = async (client: Client): Promise<Stall> => (await hubNotes(client)).stall;

export const indexed = (client: Client): Promise<void> => when(async () => (await client.hub.search('')).complete, 200);
/** The index has been merged into one piece, and its processes have gone. */
export const atRest = ({ sandbox }: Client): Promise<void> =>
  when(() => !sandbox.processes().some(({ command }) => command.includes('indexer.cjs')), 500);
const indexBytes = ({ root }: Sandbox): number =>
  fs
    .globSync(path.join(root, STORAGE, 'index/search*.{db,db-wal}'))
    .reduce((sum, file) => sum + fs.statSync(file).size, 0);

async function codexList(sandbox: Sandbox): Promise<number> {
  const wire = await AgentProcess.start(
    { label: 'Codex', file: PROGRAMS.codex, env: sandbox.env },
    ['app-server'],
    sandbox.home,
  );
  const calls = new Calls(wire, 'Codex');
  wire.listen(({ id, result }) => calls.settle(id, result, undefined));
  const ask = (method: string, params: Json): Promise<Json> => calls.make(method, (id) => ({ id, method, params }));
  await ask('initialize', { clientInfo: { name: 'bench', version: '1' } });
  const all = async (useStateDbOnly: boolean): Promise<void> => {
    let listed = 0;
    for (let cursor: unknown; cursor !== null;) {
      const page = await ask('thread/list', { cursor, limit: 100, modelProviders: [], useStateDbOnly });
      [cursor, listed] = [page.nextCursor ?? null, listed + objects(page.data).length];
    }
    if (listed < 500) throw new Error(`Codex listed only ${listed} threads.`);
  };
  await all(false);
  return median(await repeated(5, () => timed(() => all(true))).finally(() => wire.end()));
}

function parseAll(files: string[]): void {
  for (const file of files) for (const line of fs.readFileSync(file, 'utf8').split('\n')) if (line) JSON.parse(line);
}

/** Leaves the history listed and indexed, and the hub stopped. */
export async function measureHub(
  sandbox: Sandbox,
  { files, bytes, ids, long, words }: History,
  reports: boolean,
): Promise<void> {
  Object.assign(process.env, { HOME: sandbox.home, CLAUDE_CONFIG_DIR: sandbox.claudeHome });
  const sdk = await import('@anthropic-ai/claude-agent-sdk');
  const sdkList = median(await repeated(3, () => timed(() => sdk.listSessions())));
  const parsing = median(await repeated(3, () => timed(() => parseAll(files))));

  const began = performance.now();
  let firstRows = 0;
  let client = await connect(sandbox, { onRows: () => (firstRows ||= performance.now() - began) });
  await longestStall(client);
  await client.hub.settled();
  const indexing = await timed(() => indexed(client));
  const stall = await longestStall(client);
  await atRest(client);
  await client.stopHub();
  if (!reports) return;
  compare('First rows on a first run', firstRows, 'SDK `listSessions`', sdkList, 1);
  compare('First full index', indexing, 'read and parse', parsing, 5);
  bound('Index size, of the generated files', (indexBytes(sandbox) / bytes) * 100, '%', 30);
  boundStall("Hub's longest stall, first run", stall);

  const fromStart = await repeated(5, async (index) => {
    if (index) await client.stopHub();
    new ClaudeFile(sandbox.project, undefined, Date.now()).turn('Added').save(sandbox);
    const started = performance.now();
    let first = 0;
    client = await connect(sandbox, { onRows: () => (first ||= performance.now() - started) });
    await when(() => client.rows.size > ids.length + index);
    const all = performance.now() - started;
    const { key } = await client.row(long.id);
    await indexed(client);
    return { first, all, page: await timed(() => client.hub.messages(key, { from: 50_000, count: 50 })) };
  });
  const started = (name: keyof (typeof fromStart)[number]): number => median(fromStart.map((times) => times[name]));
  compare("First screen of rows, from the hub's start", started('first'), 'SDK `listSessions`', sdkList, 1 / 3);
  bound('All rows', started('all'), 'ms');
  const bareStart = await repeated(5, () => timed(() => spawnSync(process.execPath, ['-e', ''])));
  bound('Of both, starting Node', median(bareStart), 'ms');
  await indexed(client);
  const running = median(await repeated(9, () => timed(async () => (await connect(sandbox)).link.close())));
  compare('List all, hub running', running, 'SDK `listSessions`', sdkList, 1 / 10);
  compare('The same', running, 'Codex `thread/list`, its quarter', await codexList(sandbox), 1);

  const { key } = await client.row(long.id);
  const pages = await repeated(60, (index) =>
    timed(() => client.hub.messages(key, { from: (index * 37_313) % 99_900, count: 50 })),
  );
  const sdkPage = await timed(() => sdk.getSessionMessages(long.id.split(':')[1]!, { limit: 50, offset: 50_000 }));
  compare(
    'A page from the middle of 100,000 messages, after a restart',
    started('page'),
    'SDK `getSessionMessages`',
    sdkPage,
    1 / 50,
  );
  compare('Any later page, p95', p95(pages), 'The same', sdkPage, 1 / 50);

  const rg = median(
    await repeated(5, () =>
      timed(() =>
        spawnSync('rg', [
          '-il',
          RARE_WORD,
          path.join(sandbox.claudeHome, 'projects'),
          path.join(sandbox.codexHome, 'sessions'),
        ]),
      ),
    ),
  );
  if (!(await client.hub.search(RARE_WORD)).hits.length) throw new Error('The rare word was not found.');
  compare(
    'Search for a rare word',
    median(await repeated(21, () => timed(() => client.hub.search(RARE_WORD)))),
    '`rg -il`',
    rg,
    1 / 10,
  );
  const queries = [0, 3, 20, 100, 700, 5000, 30_000].flatMap((rank) => {
    const [one, two] = [words[rank]!, words[rank * 2 + 1 - Number(rank === 30_000) * 2]!];
    return [
      `${one} `,
      one,
      `${one}x`.slice(0, 3),
      `${one} ${two} `,
      `"${one} ${two}"`,
      `${two} ${`${one}x`.slice(0, 3)}`,
      `agent:codex ${one} `,
      `after:2020-01-01 ${two} `,
    ];
  });
  bound(
    'Any query, p95',
    p95(await repeated(queries.length, (index) => timed(() => client.hub.search(queries[index]!)))),
    'ms',
    50,
  );
  await client.stopHub();
}

/** Real transcripts, in `claude` and `codex` folders. */
export async function measureCorpus(corpus: string): Promise<void> {
  const sandbox = await Sandbox.create();
  const files = fs.globSync('{claude,codex}/**/*.jsonl', { cwd: corpus });
  for (const file of files)
    sandbox.write(
      `home/${file.startsWith('claude') ? '.claude/projects/all' : '.codex/sessions'}/${/([^/]+\/subagents\/)?[^/]+$/.exec(file)![0]}`,
      fs.readFileSync(path.join(corpus, file)),
    );
  const client = await connect(sandbox);
  await client.hub.settled();
  await indexed(client);
  await atRest(client);
  const rows = [...client.rows.values()];
  const opening = await repeated(rows.length, (index) =>
    timed(() => client.open(rows[index]!.key).then((page) => when(() => page.channel && page.fields.extent))),
  );
  bound('Open a real transcript, slowest', Math.max(...opening), 'ms');
  const words = rows.flatMap(({ title }) => title.match(/\p{L}{3,}/gu) ?? []);
  const searches = await repeated(words.length, (index) => timed(() => client.hub.search(words[index]!)));
  bound('Search them for each word of their titles, p95', p95(searches), 'ms', 50);
  await client.stopHub();
  bound(
    `Index size, of ${client.rows.size} real transcripts`,
    (indexBytes(sandbox) / files.reduce((sum, file) => sum + fs.statSync(path.join(corpus, file)).size, 0)) * 100,
    '%',
    10,
  );
  sandbox.dispose();
}
