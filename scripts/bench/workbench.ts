// The packaged extension in the real workbench, beside bare webviews and a VS Code without it.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Frame } from 'playwright-core';
import type { Client } from '../../test/support/client.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { until } from '../../test/support/until.ts';
import { Conversation, type Window } from '../../test/support/window.ts';
import { Workbench } from '../../test/support/workbench.ts';
import type { History } from './generate.ts';
import { connect, hubNotes, indexed, longestStall, STORAGE } from './hub.ts';
import { bound, compare, cpuPercent, median, megabytesOf, p95, repeated, statFields } from './measure.ts';
import {
  BARE_WEBVIEW,
  CLOSE_ALL,
  inHost,
  keyDelays,
  packageProbe,
  paintedAt,
  timeToPaint,
  WATCH_PAINTS,
} from './probe.ts';
import { boundStall } from './stalls.ts';

/** Long enough for the indexer to have gone. */
const REST_MS = 30_000;
const IDLE_MS = 60_000;
const SETTLE_MS = 2000;
/** Muster and the bare page take turns, since a 95th percentile is at the mercy of any slow spell. */
const ROUNDS = 4;
const TOKENS = 100;

function storeMarkers(sandbox: Sandbox, ids: string[]): void {
  const db = new DatabaseSync(path.join(sandbox.root, STORAGE, 'muster.db'));
  const at = new Date().toISOString();
  db.exec('BEGIN');
  for (let index = 0; index < 10_000; index++) {
    const value = {
      kind: 'checkpoint',
      name: `Marker ${index}`,
      color: 'blue',
      messageId: crypto.randomUUID(),
      messageIndexHint: 0,
      excerpt: `${crypto.randomUUID()} and so on `.repeat(4),
      createdAt: at,
      updatedAt: at,
      createdBy: 'user',
    };
    db.prepare('INSERT INTO records VALUES (?, ?)').run(
      `m${index}`,
      JSON.stringify({ v: 1, id: `m${index}`, type: 'marker', owner: ids[index % 1000], revision: 1, value }),
    );
  }
  db.exec('COMMIT');
  db.close();
}

const sayTokens = <T>(round: number, say: (token: string) => T | Promise<T>): Promise<T[]> =>
  repeated(TOKENS, (index) => sleep(70 + (index % 17)).then(() => say(`token${round * TOKENS + index};`)));

async function tokenDelays(frame: Frame, sent: number[], stage: 'painted' | 'changed'): Promise<number[]> {
  const times = await frame.evaluate<Record<string, number>>(stage);
  return sent.map(
    (at, index) => Math.min(...sent.slice(index).map((_, later) => times[`token${index + later}`] ?? Infinity)) - at,
  );
}

async function measureOpening(sandbox: Sandbox, window: Window, { long, short }: History): Promise<void> {
  const open = (code: string, selector: string): Promise<number> => timeToPaint(sandbox, window, code, selector);
  const session = (...args: string[]): string =>
    `const began = Date.now(); await api.sessions.open(...${JSON.stringify(args)}); return began;`;
  // The workbench's first few tabs are slower, whatever they show.
  await repeated(4, () => open(session(short), '.message'));
  const unoutlined = await open(session(long.id), '.message');
  await inHost(sandbox, `await api.sessions.messages(${JSON.stringify(long.id)}, { count: 1 })`);
  // The four take turns, so that a slow spell of the machine falls on all alike.
  const samples = await repeated(9, async (index) => ({
    empty: await open(BARE_WEBVIEW, '#bare'),
    small: await open(session(short), '.message'),
    outlined: await open(session(long.id), '.message'),
    far: await open(session(long.id, long.messageIds[1000 + index * 10_000]!), '.message.lit'),
  }));
  const of = (name: keyof (typeof samples)[number]): number => median(samples.map((sample) => sample[name]));
  compare('Open 10 messages to painted text', of('small'), 'an empty webview', of('empty'), 2);
  compare('Open 100,000, not outlined', unoutlined, '10 messages', of('small'), 1.5);
  compare('Open 100,000, outlined', of('outlined'), '10 messages', of('small'), 1.5);
  compare('Open at a far message', of('far'), '10 messages', of('small'), 1.5);
}

async function measureStreaming(sandbox: Sandbox, window: Window, client: Client, { ids }: History): Promise<void> {
  await inHost(sandbox, `${CLOSE_ALL} ${BARE_WEBVIEW}`);
  const bare = await window.webview('#bare');
  const start = (agent: string, name: string): ReturnType<Client['hub']['createSession']> =>
    client.hub.createSession({ agent, workdir: sandbox.project, prompt: `@gate ${name}` }, {});
  const own = await start('claude', 'own');
  await inHost(sandbox, `await api.sessions.open('${own.id}')`);
  const chat = new Conversation(await window.webview('.message-assistant'));
  const inTab = async <T>(title: string, work: () => Promise<T>): Promise<T> => {
    await sleep(500);
    await window.tab(title).click();
    return sleep(SETTLE_MS).then(work);
  };
  const post = (token: string): Promise<number> =>
    inHost(sandbox, `const at = Date.now(); kept.panel.webview.postMessage('${token}'); return at;`);
  const posted = await repeated(ROUNDS, async (round) => {
    await inTab('@gate own', () => sayTokens(round, (token) => sandbox.script.gate('own').say(` ${token}`)));
    return inTab('Bare', () => sayTokens(round, post));
  });
  await paintedAt(bare, `token${ROUNDS * TOKENS - 1}`);
  const { tokens } = await hubNotes(client);
  const [ours, theirs] = [
    await tokenDelays(chat.frame, tokens, 'painted'),
    await tokenDelays(bare, posted.flat(), 'painted'),
  ];
  compare("Agent's token to painted text, p95", p95(ours), '`postMessage` and a frame', p95(theirs), 2);
  bound('Of that, until the page has changed', p95(await tokenDelays(chat.frame, tokens, 'changed')), 'ms');

  const others = await Promise.all(Array.from({ length: 7 }, (_, index) => start('codex', `other${index}`)));
  for (const { key } of [...(await Promise.all(ids.slice(0, 43).map((id) => client.row(id)))), ...others])
    await client.hub.act(own.key, 'link', { targetKey: key });
  const gates = ['own', ...others.map((_, index) => `other${index}`)].map((name) => sandbox.script.gate(name));
  const streaming = setInterval(() => gates.forEach((gate) => gate.say(Math.random() < 0.05 ? '.\n\n' : ' more')), 40);
  // The copy of the new cards in globalState is written first.
  await sleep(10_000);
  const keys = await repeated(ROUNDS, async () => ({
    own: await inTab('@gate own', () => keyDelays(window, chat.frame)),
    bare: await inTab('Bare', () => keyDelays(window, bare)),
  }));
  compare(
    'Key to frame, 8 streaming and 50 cards, p95',
    p95(keys.flatMap((round) => round.own)),
    'a bare textarea',
    p95(keys.flatMap((round) => round.bare)),
    1.5,
  );
  clearInterval(streaming);
  bound(
    'Memory of the agents, 8 sessions',
    sandbox.agentPids().reduce((sum, pid) => sum + megabytesOf(pid), 0),
    'MB',
  );
  for (const gate of gates) gate.end();
  await inHost(sandbox, CLOSE_ALL);
}

/** Rewrites the live record of a real process, as Claude Code in a terminal does. */
async function measureWaiting(sandbox: Sandbox, window: Window, { short }: History): Promise<void> {
  const holder = spawn('sleep', ['600'], { env: sandbox.env });
  const record = {
    pid: holder.pid,
    sessionId: short.split(':')[1],
    procStart: statFields(holder.pid!)[19],
    entrypoint: 'cli',
    kind: 'interactive',
    waitingFor: 'permission prompt',
  };
  const set = (status: string): string =>
    sandbox.write(
      `home/.claude/sessions/${holder.pid}.json`,
      JSON.stringify({ ...record, status, statusUpdatedAt: Date.now() }),
    );
  const shows = (wanted: boolean): Promise<number> =>
    window.page.evaluate(`new Promise(function look(done) {
    document.querySelector('.sidebar .pane').textContent.includes('Approval ·') === ${wanted} ? afterFrame(() => done(Date.now())) : requestAnimationFrame(() => look(done)); })`);
  const delays = await repeated(20, async () => {
    set('busy');
    await shows(false).then(() => sleep(400));
    const [shown, began] = [shows(true), Date.now()];
    set('waiting');
    return (await shown) - began;
  });
  holder.kill();
  bound('Terminal waits, to Needs You, p95', p95(delays), 'ms', 300);
}

async function measureActivation(window: Window): Promise<void> {
  const times = await repeated(5, async (index) => {
    if (index) await window.reload().then(() => sleep(5000));
    await window.command('Developer: Show Running Extensions');
    const row = window.page.locator('.runtime-extensions-editor .monaco-list-row').filter({ hasText: 'Muster' });
    const time = await row.locator('.activation-time').textContent();
    await window.command('View: Close All Editors');
    return Number(/(\d+) ?ms/.exec(time ?? '')?.[1]);
  });
  bound('Activation', median(times), 'ms', 100);
}

export async function measureWorkbench(sandbox: Sandbox, history: History): Promise<void> {
  const hostPid = (): Promise<number> => until(() => inHost(sandbox, 'return process.pid'), 'the probe');
  let workbench = await Workbench.start(sandbox, {
    install: [packageProbe(sandbox)],
    // VS Code's own search for ports to forward would drown the idle figures.
    settings: { 'muster.notifications': false, 'remote.autoForwardPorts': false },
  });
  await workbench.openWindow();
  await sleep(REST_MS);
  const without = { cpu: await cpuPercent([await hostPid()], IDLE_MS), memory: megabytesOf(await hostPid()) };

  storeMarkers(sandbox, history.ids);
  fs.rmSync(path.join(sandbox.root, STORAGE, 'index/outlines'), { recursive: true, force: true });
  const client = await connect(sandbox);
  await indexed(client);
  await longestStall(client);
  workbench = await workbench.restart(undefined, { install: ['muster.vsix'] });
  await workbench.browser.addInitScript(WATCH_PAINTS);
  const window = await workbench.openWindow();
  const pids = [await hostPid(), client.link.pid];
  await window.showMuster();
  await sleep(REST_MS);
  const startStall = await longestStall(client);
  bound('Idle CPU, of one core', Math.max(0, (await cpuPercent(pids, IDLE_MS)) - without.cpu), '%', 1);
  const [added, ofHub] = [megabytesOf(pids[0]!) - without.memory, megabytesOf(pids[1]!)];
  bound('Memory of the hub, plus what a window adds', added + ofHub, 'MB', 200);
  bound('Of that, the hub', ofHub, 'MB');

  await Promise.all([inHost(sandbox, 'stalls.start()'), longestStall(client)]);
  await measureOpening(sandbox, window, history);
  const devtools = await workbench.browser.newCDPSession(window.page);
  const heap = async (): Promise<number> =>
    devtools
      .send('HeapProfiler.collectGarbage')
      .then(async () => (await devtools.send('Runtime.getHeapUsage')).usedSize / 2 ** 20);
  await inHost(sandbox, CLOSE_ALL);
  const closed = await heap();
  await inHost(sandbox, `await api.sessions.open('${history.long.id}')`);
  await window.webview('.message');
  bound('Memory of one webview, JavaScript heap', (await heap()) - closed, 'MB');
  const create = (index: number): string => `const began = performance.now();
    await api.markers.create('${history.long.id}', { kind: 'bug', messageId: '${history.long.messageIds[index * 999]}' }); return performance.now() - began;`;
  bound(
    'Create a marker, 10,000 stored, p95',
    p95(await repeated(20, (index) => sleep(300).then(() => inHost(sandbox, create(index))))),
    'ms',
    50,
  );
  await measureWaiting(sandbox, window, history);
  boundStall("Extension host's longest stall", await inHost(sandbox, 'return stalls.stop()'));
  boundStall("Hub's longest stall", startStall, await longestStall(client));
  await measureStreaming(sandbox, window, client, history);
  await measureActivation(window);
  await workbench.stop();
  await client.stopHub();
}
