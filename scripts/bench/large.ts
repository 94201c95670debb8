// Single things that have grown large: a file with many threads, a long conversation, a board of cards, a filtered tree.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../test/support/client.ts';
import { ClaudeFile } from '../../test/support/transcripts.ts';
import { until } from '../../test/support/until.ts';
import type { Window } from '../../test/support/window.ts';
import { type History, text } from './generate.ts';
import { connect, indexed, longestStall, when } from './hub.ts';
import { bound, compare, cpuPercent, median, repeated, timed } from './measure.ts';
import { CLOSE_ALL, hostStall, inHost, longestFrame, openProbed, timeToPaint } from './probe.ts';
import { boundStall } from './stalls.ts';

const LINES = 3000;

export async function measureThreads({ sandbox, hub }: Client, window: Window): Promise<void> {
  const source = Array.from({ length: LINES }, (_, line) =>
    line % 5 === 4 ? '}' : text(60).replaceAll('\n', ' '),
  ).join('\n');
  const samples = new Map<number, { opening: number; enter: number }>();
  for (const threads of [0, 30, 300]) {
    const file = sandbox.write(path.join(sandbox.project, `threads-${threads}-${Date.now()}.txt`), source);
    for (let line = 5; threads && line <= LINES; line += LINES / threads)
      await hub.addThread(file, source, { line, endLine: line }, text(200));
    await inHost(sandbox, CLOSE_ALL);
    await sleep(2000);
    const opening = await timed(async () => {
      await inHost(sandbox, `await vscode.window.showTextDocument(vscode.Uri.file(${JSON.stringify(file)}))`);
      await window.page
        .locator(threads ? '.review-widget .comment-body' : '.view-line')
        .first()
        .waitFor();
      await window.page.evaluate('new Promise(requestIdleCallback)');
    });
    await sleep(2000);
    const press = (): Promise<void> => window.page.keyboard.press('Enter').then(() => sleep(1500));
    samples.set(threads, { opening, enter: median(await repeated(5, () => longestFrame(window.page, press))) });
    await inHost(sandbox, "await vscode.commands.executeCommand('workbench.action.revertAndCloseActiveEditor')");
    for (const { id } of await hub.allThreads()) await hub.deleteThread(id);
  }
  compare('Longest frame after Enter, 30 threads', samples.get(30)!.enter, 'no threads', samples.get(0)!.enter, 2);
  bound('The same, 300 threads', samples.get(300)!.enter, 'ms', 150);
  bound('Open a file with 300 threads', samples.get(300)!.opening, 'ms', 1000);
}

export async function measureExport(client: Client, window: Window, { long }: History): Promise<void> {
  const { sandbox } = client;
  const file = path.join(sandbox.project, 'conversation.md');
  fs.rmSync(file, { force: true });
  await inHost(sandbox, `${CLOSE_ALL} await api.sessions.open('${long.id}')`);
  await window.webview('.message');
  await longestStall(client);
  let total = 0;
  const stall = await hostStall(sandbox, async () => {
    total += await timed(async () => {
      await inHost(sandbox, "void vscode.commands.executeCommand('muster.export')");
      await window.page.locator('.quick-input-title', { hasText: 'Export' }).waitFor();
    });
    await sleep(500);
    total += await timed(() => window.page.keyboard.press('Enter').then(() => when(() => fs.existsSync(file), 20)));
  });
  bound('Export 100,000 messages', total, 'ms', 3000);
  boundStall('Longest stall meanwhile, window or hub', stall, await longestStall(client));
  fs.rmSync(file);
}

export async function measureFind({ sandbox }: Client, window: Window, { long, words }: History): Promise<void> {
  await inHost(sandbox, `${CLOSE_ALL} await api.sessions.open('${long.id}')`);
  const page = await window.webview('.message');
  await inHost(sandbox, "await vscode.commands.executeCommand('muster.find')");
  await page.locator('.find input').waitFor();
  // Each query gives the time to its first match, and to the count of all.
  const find = (query: string): Promise<[number, number]> =>
    page.evaluate(`(async () => {
      const [input, tally] = document.querySelectorAll('.find input, .find .tally');
      const shows = async (pattern) => { do await new Promise(afterFrame); while (!pattern.test(tally.textContent)); return performance.now(); };
      const type = (value) => Object.assign(input, { value }).dispatchEvent(new Event('input'));
      type(''); await shows(/^$/);
      const began = performance.now();
      type(${JSON.stringify(query)});
      return [(await shows(/ of /)) - began, (await shows(/ of (\\d+|\\d{4,}\\+)$/)) - began];
    })()`);
  const queries = [
    ...[10, 300, 3000].map((rank) => words[rank]!),
    ...[7, 20_011, 45_002].map((turn) => `Prompt ${turn}.`),
  ];
  const times = await repeated(queries.length, (index) => sleep(500).then(() => find(queries[index]!)));
  bound('Find in 100,000 messages: first match, slowest', Math.max(...times.map(([first]) => first)), 'ms', 100);
  bound('All matches counted, slowest', Math.max(...times.map(([, all]) => all)), 'ms');
}

export async function measureCards(client: Client, window: Window, { ids }: History): Promise<void> {
  const { sandbox, hub } = client;
  const boards = await repeated(2, async (index) => {
    const file = new ClaudeFile(sandbox.project, undefined, Date.now()).turn(`Board ${index}`);
    file.save(sandbox);
    const { key } = await client.row(file.sessionId);
    for (const id of ids.slice(0, index ? 500 : 50))
      await hub.act(key, 'link', { targetKey: (await client.row(id)).key });
    return `const began = Date.now(); await api.sessions.open('${file.sessionId}'); return began;`;
  });
  await sleep(5000);
  const times = await repeated(7, () => repeated(2, (index) => timeToPaint(sandbox, window, boards[index]!, '.card')));
  const [few, many] = [0, 1].map((index) => median(times.map((pair) => pair[index]!)));
  compare('Open a board of 500 cards', many!, '50 cards', few!, 1.5);
}

export async function measureFilter({ sandbox, hub }: Client, window: Window): Promise<void> {
  await inHost(sandbox, CLOSE_ALL);
  await window.showMuster();
  const names = Array.from({ length: 50 }, (_, index) => `filtered${index}-${Date.now()}`);
  for (const name of names)
    await hub.createSession({ agent: 'codex', workdir: sandbox.project, prompt: `@gate ${name}` }, {});
  const gates = names.map((name) => sandbox.script.gate(name));
  const streaming = setInterval(() => gates.forEach((gate) => gate.say(Math.random() < 0.2 ? '.\n\n' : ' more')), 200);
  const host = [await inHost(sandbox, 'return process.pid')];
  const cpu = (): Promise<number> => sleep(8000).then(() => cpuPercent(host, 15_000));
  const plain = await cpu();
  const stall = await hostStall(sandbox, async () => {
    await window.command('Muster: Filter Sessions');
    await window.page.getByPlaceholder('Words from a title').waitFor();
    await window.page.keyboard.type('filtered\n', { delay: 150 });
    await window.view('Sessions').getByText('Matching "filtered"').waitFor();
  });
  bound(
    'Extension host with a tree filter and 50 streaming, of one core',
    await cpu(),
    '%',
    Number((plain * 2).toFixed(1)),
  );
  bound('The same, without the filter', plain, '%');
  boundStall('Longest stall while typing the filter', stall);
  clearInterval(streaming);
  for (const gate of gates) gate.end();
  await window.command('Muster: Clear Filter');
}

export async function measureLarge(sandbox: Client['sandbox'], history: History): Promise<void> {
  const client = await connect(sandbox);
  await indexed(client);
  const { workbench, window } = await openProbed(sandbox);
  await until(() => inHost(sandbox, 'return (await api.sessions.list()).length'), 'the list');
  await measureThreads(client, window);
  await measureExport(client, window, history);
  await measureFind(client, window, history);
  await measureCards(client, window, history);
  await measureFilter(client, window);
  await workbench.stop();
  await client.stopHub();
}
