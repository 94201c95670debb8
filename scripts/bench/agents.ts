// OpenCode's database and Copilot's folders, beside OpenCode's own listing.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../test/support/client.ts';
import { command, databaseIn, OpenCodeRows } from '../../test/support/openCodeRows.ts';
import { Sandbox } from '../../test/support/sandbox.ts';
import { inTerminal } from '../../test/support/terminal.ts';
import { jsonLines } from '../../test/support/transcripts.ts';
import { RARE_WORD, someWord, text } from './generate.ts';
import { atRest, connect, indexed, longestStall, when } from './hub.ts';
import { bound, compare, cpuMs, median, p95, repeated, timed } from './measure.ts';
import { boundStall } from './stalls.ts';

const SESSIONS = 2000;
/** With events of this size, the database has 2 GB. */
const EVENT_BYTES = 2100;
const LONG_TURNS = 10_000;
const IDLE_MS = 40_000;

/** OpenCode makes the database itself. Returns the id of a long session. */
async function fillDatabase(sandbox: Sandbox, program: string): Promise<string> {
  await once(spawn(program, ['run', 'Hello'], { env: sandbox.env, cwd: sandbox.project, stdio: 'ignore' }), 'exit');
  const file = databaseIn(sandbox.home);
  const rows = new OpenCodeRows(
    file,
    String(new DatabaseSync(file).prepare('SELECT project_id FROM session').get()!.project_id),
  );
  rows.db.exec('BEGIN');
  // OpenCode's log has each part again as it changes, which is most of a real database.
  rows.padding = EVENT_BYTES;
  for (let number = 1; number < SESSIONS - 1; number++) {
    const id = rows.session(sandbox.project, text(40));
    for (let turn = 0; turn < 2 + (number % 11); turn++) {
      const prompt = rows.prompt(id, text(200));
      for (let call = 0; call < 6; call++)
        rows.reply(id, prompt, command(text(40), 'completed', { output: text(1500 * (1 + call)) }));
      rows.reply(id, prompt, { type: 'text', text: text(600) + (number === 700 ? ` ${RARE_WORD}` : '') });
    }
  }
  const long = rows.session(sandbox.project, 'Long');
  for (let turn = 0; turn < LONG_TURNS; turn++) rows.turn(long, text(100), text(400));
  rows.db.exec('COMMIT; PRAGMA wal_checkpoint(TRUNCATE)');
  rows.db.close();
  return `opencode:${long}`;
}

async function idleCpu(client: Client): Promise<number> {
  await atRest(client);
  const before = cpuMs(client.link.pid);
  await sleep(IDLE_MS);
  return ((cpuMs(client.link.pid) - before) / IDLE_MS) * 100;
}

async function measureOpenCode(sandbox: Sandbox): Promise<void> {
  const program = sandbox.installOpenCode();
  const long = await fillDatabase(sandbox, program);
  bound("OpenCode's database", fs.statSync(databaseIn(sandbox.home)).size / 1e6, 'MB');
  const own = (): void => {
    const args = ['session', 'list', '--format', 'json', '--max-count', String(SESSIONS)];
    const output = sandbox.write('listed', '');
    spawnSync(program, args, {
      env: sandbox.env,
      cwd: sandbox.project,
      stdio: ['ignore', fs.openSync(output, 'w'), 'ignore'],
    });
    if (JSON.parse(fs.readFileSync(output, 'utf8')).length !== SESSIONS) throw new Error('OpenCode did not list all.');
  };
  const theirs = median(await repeated(3, () => timed(own)));
  let client!: Client;
  const listAll = (): Promise<number> =>
    timed(async () => {
      client = await connect(sandbox);
      await when(() => client.rows.size === SESSIONS);
    });
  compare('List 2,000 OpenCode sessions, on a first run', await listAll(), '`opencode session list`', theirs, 1);
  await longestStall(client);
  bound('Their first full index', await timed(() => indexed(client)), 'ms');
  boundStall("Hub's longest stall meanwhile", await longestStall(client));
  bound("Hub's idle CPU, of one core", await idleCpu(client), '%', 1);
  await client.stopHub();
  compare("List them, from the hub's start", await listAll(), '`opencode session list`', theirs, 1 / 3);
  await indexed(client);
  compare('List them, hub running', median(await repeated(9, listAll)), '`opencode session list`', theirs, 1 / 10);
  const { key } = await client.row(long);
  bound('Open one of 20,000 messages', await timed(() => client.open(key)), 'ms');
  await client.hub.messages(key, { count: 1 });
  const pages = await repeated(60, (index) =>
    timed(() => client.hub.messages(key, { from: (index * 7313) % 19_900, count: 50 })),
  );
  bound('Any page of it, p95', p95(pages), 'ms', 15);
  if (!(await client.hub.search(RARE_WORD)).hits.length) throw new Error('The rare word was not found.');
  const queries = [
    RARE_WORD,
    ...Array.from({ length: 40 }, (_, index) => `${someWord()} ${index % 2 ? someWord() : ''} `),
  ];
  bound(
    'Any search of them, p95',
    p95(await repeated(queries.length, (index) => timed(() => client.hub.search(queries[index]!)))),
    'ms',
    50,
  );
}

async function measureCopilot(sandbox: Sandbox): Promise<void> {
  sandbox.installCopilot();
  for (let number = 0; number < SESSIONS; number++) {
    const [folder, timestamp] = [
      `home/.copilot/session-state/${randomUUID()}`,
      new Date(Date.now() - 1e8).toISOString(),
    ];
    const event = (type: string, data: object): object => ({ type, data, id: randomUUID(), timestamp });
    const turns = Array.from({ length: 8 }, () => [
      event('user.message', { content: text(200) }),
      event('assistant.message', { content: text(4000) }),
    ]);
    sandbox.write(
      `${folder}/events.jsonl`,
      jsonLines([event('session.start', { context: { cwd: sandbox.project } }), ...turns.flat()]),
    );
    sandbox.write(`${folder}/workspace.yaml`, `cwd: ${sandbox.project}\nname: ${text(40)}\nuser_named: false\n`);
  }
  const began = performance.now();
  const client = await connect(sandbox);
  await when(() => client.rows.size === SESSIONS);
  bound('List 2,000 Copilot sessions, on a first run', performance.now() - began, 'ms');
  await indexed(client);
  bound("Hub's idle CPU with them, of one core", await idleCpu(client), '%', 1);
  const { terminal, page } = await inTerminal(client, 'copilot');
  const events = `${sandbox.home}/.copilot/session-state/${page.session.id!.split(':')[1]}/events.jsonl`;
  const waits = await repeated(20, async (index) => {
    await terminal.type(`@ask-run touch file${index}`);
    await when(() => client.rows.get(page.key)!.wait?.reason === 'approval');
    const seenAt = Date.now();
    const asked = fs
      .readFileSync(events, 'utf8')
      .split('\n')
      .findLast((line) => line.includes('"permission.requested"'))!;
    await terminal.shows(new RegExp(`file${index}[^]*Yes`));
    terminal.press('Enter');
    await page.settles();
    return seenAt - Date.parse(JSON.parse(asked).timestamp);
  });
  bound('A Copilot terminal waits, to Needs You, p95', p95(waits), 'ms', 300);
}

export async function measureAgents(): Promise<void> {
  for (const measure of [measureOpenCode, measureCopilot]) {
    const sandbox = await Sandbox.create();
    await measure(sandbox).finally(() => sandbox.dispose());
  }
}
