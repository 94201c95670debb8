// The overview with a hundred live sessions, half of them streaming, among all the history.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Frame } from 'playwright-core';
import type { Client } from '../../test/support/client.ts';
import { fleet } from '../../test/support/fleet.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { until } from '../../test/support/until.ts';
import type { Window } from '../../test/support/window.ts';
import type { History } from './generate.ts';
import { connect, indexed } from './hub.ts';
import { bound, compare, median, p95, repeated } from './measure.ts';
import { BARE_WEBVIEW, CLOSE_ALL, hostStall, inHost, longestFrame, openProbed, timeToPaint } from './probe.ts';
import { boundStall } from './stalls.ts';

const [STREAMING, ASKING, IN_TERMINALS] = [50, 30, 20];
const FACES = { Inbox: '.request', Table: '.cell-doing span', Map: '.tile' };

const opening = (face: string): string =>
  `const began = Date.now(); await vscode.commands.executeCommand('muster.open${face}'); return began;`;

async function measureOpening(sandbox: Sandbox, window: Window): Promise<void> {
  const open = (code: string, selector: string): Promise<number> => timeToPaint(sandbox, window, code, selector);
  await repeated(3, () => open(opening('Map'), FACES.Map));
  const samples = await repeated(7, async () => {
    const times = [await open(BARE_WEBVIEW, '#bare')];
    for (const [face, selector] of Object.entries(FACES)) times.push(await open(opening(face), selector));
    return times;
  });
  const of = (index: number): number => median(samples.map((times) => times[index]!));
  for (const [index, face] of Object.keys(FACES).entries())
    compare(`${face}: first paint`, of(index + 1), 'an empty webview', of(0), 2);
}

async function answerDelays(window: Window, page: Frame): Promise<number[]> {
  await page.evaluate(`window.delays = [];
    const title = () => document.querySelector('.request') && document.querySelector('.detail h2').textContent;
    addEventListener('keydown', ({ timeStamp }) => {
      const before = title();
      (function look() { afterFrame(() => title() && title() !== before ? delays.push(performance.now() - timeStamp) : look()); })();
    }, { capture: true, signal: (window.watching = new AbortController()).signal })`);
  await repeated(ASKING - 1, async (index) => {
    await sleep(600);
    await window.page.keyboard.press('1');
    return until(() => page.evaluate(`delays.length > ${index}`));
  });
  return page.evaluate('watching.abort(), delays');
}

async function measureUse(sandbox: Sandbox, window: Window): Promise<void> {
  const { keyboard, mouse } = window.page;
  await inHost(sandbox, CLOSE_ALL + opening('Table'));
  const page = await window.webview(FACES.Table);
  await page.locator('.lines').hover();
  await sleep(1000);
  const scroll = (): Promise<unknown> => repeated(100, () => mouse.wheel(0, 240).then(() => sleep(30)));
  bound('Table: longest frame while scrolling', await longestFrame(page, scroll), 'ms', 50);
  for (const face of ['Table', 'Map']) {
    await inHost(sandbox, opening(face));
    await page.getByRole('searchbox').focus();
    await sleep(1000);
    const filter = async (): Promise<void> => {
      await keyboard.type('active shop', { delay: 120 });
      await repeated(11, () => keyboard.press('Backspace').then(() => sleep(120)));
    };
    bound(`${face}: longest frame while filtering`, await longestFrame(page, filter), 'ms', 50);
  }
  await inHost(sandbox, opening('Inbox'));
  await page.locator('.lines').focus();
  bound('Inbox: key to the next item, p95', p95(await answerDelays(window, page)), 'ms', 50);
  await inHost(sandbox, BARE_WEBVIEW);
  // The page reads the list once more, a second after its last answer.
  await sleep(2500);
  await page.evaluate(
    "window.heard = 0; addEventListener('message', ({ data }) => data.type === 'visibility' || heard++)",
  );
  await sleep(25_000);
  bound('Messages to the hidden overview, in 25 s', await page.evaluate('heard'), '', 1);
}

/** Adds a finished turn to a fifth of the history, as a night's work would. */
async function finishUnseen(client: Client, { files }: History): Promise<void> {
  const chosen = files.filter((file, index) => index % 5 === 1 && file.includes('.claude'));
  for (const file of chosen) {
    const lines = fs.readFileSync(file, 'utf8').trimEnd().split('\n');
    const last = JSON.parse(lines.at(-1)!) as { uuid: string };
    const next = { ...last, parentUuid: last.uuid, uuid: crypto.randomUUID(), timestamp: new Date().toISOString() };
    fs.appendFileSync(file, `${JSON.stringify(next)}\n`);
  }
  const finished = (): number => [...client.rows.values()].filter(({ wait }) => wait?.reason === 'finished').length;
  await until(() => finished() >= chosen.length * 0.9, 'the finished turns', 300_000);
  await indexed(client);
}

export async function measureOverview(sandbox: Sandbox, history: History): Promise<void> {
  const client = await connect(sandbox);
  await indexed(client);
  const { workbench, window } = await openProbed(sandbox);
  await finishUnseen(client, history);
  const start = (prompt: string): Promise<unknown> =>
    client.hub.createSession({ agent: 'codex', workdir: sandbox.folder('home/project'), prompt }, {});
  await repeated(ASKING, (index) => start(`@ask-run echo ${index}`));
  await repeated(STREAMING, (index) => start(`@gate stream${index}`));
  const members = fleet(sandbox, IN_TERMINALS, { state: 'busy' });
  const gates = Array.from({ length: STREAMING }, (_, index) => sandbox.script.gate(`stream${index}`));
  const streaming = setInterval(() => gates.forEach((gate) => gate.say(' more')), 200);
  await sleep(15_000);
  const stall = await hostStall(sandbox, () => measureOpening(sandbox, window).then(() => measureUse(sandbox, window)));
  boundStall("Extension host's longest stall, with the overview", stall);
  clearInterval(streaming);
  for (const member of members) member.end();
  await workbench.stop();
  await client.stopHub();
}
