// A second extension, which runs the benchmark's code in the extension host, and the script that watches pages paint.
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Frame, Page } from 'playwright-core';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { until } from '../../test/support/until.ts';
import type { Window } from '../../test/support/window.ts';
import { Workbench } from '../../test/support/workbench.ts';
import { packageScript } from '../lib/vsix.ts';
import { type Stall, WATCH_STALLS } from './stalls.ts';

const main = (socket: string): string => `const vscode = require('vscode');
${WATCH_STALLS}
const kept = {};
exports.activate = () => {
  require('fs').rmSync(${JSON.stringify(socket)}, { force: true });
  require('net').createServer({ allowHalfOpen: true }, (socket) => socket.once('data', async (code) => {
    const api = vscode.extensions.getExtension('muster.muster')?.exports;
    const outcome = await eval('(async () => {' + code + '})()').then((value) => ({ value }), (error) => ({ error: String(error) }));
    socket.end(JSON.stringify(outcome));
  })).listen(${JSON.stringify(socket)});
};`;

export const packageProbe = (sandbox: Sandbox): string =>
  packageScript(sandbox.folder('probe'), main(path.join(sandbox.root, 'probe.sock')));

export async function inHost<T = number>(sandbox: Sandbox, code: string): Promise<T> {
  const { value, error } = JSON.parse(await text(net.connect(path.join(sandbox.root, 'probe.sock')).end(code))) as {
    value: T;
    error?: string;
  };
  if (error) throw new Error(error);
  return value;
}

/** A window with Muster and the probe, once both are active. */
export async function openProbed(sandbox: Sandbox): Promise<{ workbench: Workbench; window: Window }> {
  const workbench = await Workbench.start(sandbox, {
    install: ['muster.vsix', packageProbe(sandbox)],
    // VS Code's own search for ports to forward would drown the figures.
    settings: { 'muster.notifications': false, 'remote.autoForwardPorts': false, 'files.autoSave': 'off' },
  });
  await workbench.browser.addInitScript(WATCH_PAINTS);
  const window = await workbench.openWindow();
  await until(() => inHost(sandbox, 'return !!api'), 'the probe');
  return { workbench, window };
}

/** The longest gap between two frames while `work` runs. */
export async function longestFrame(page: Page | Frame, work: () => Promise<unknown>): Promise<number> {
  await page.evaluate(`window.longest = 0; window.counts = true;
    requestAnimationFrame(function next(before) { counts && requestAnimationFrame((now) => ((longest = Math.max(longest, now - before)), next(now))); })`);
  await work();
  return page.evaluate(
    'new Promise(afterFrame).then(() => new Promise(afterFrame)).then(() => ((counts = false), longest))',
  );
}

/** The extension host's longest stall while `work` runs. */
export async function hostStall(sandbox: Sandbox, work: () => Promise<unknown>): Promise<Stall> {
  await inHost(sandbox, 'stalls.start()');
  await work();
  return inHost(sandbox, 'return stalls.stop()');
}

/** What the extension host holds after a garbage collection. Its size alone mostly shows when the last one was. */
export const hostHeapMegabytes = (sandbox: Sandbox): Promise<number> =>
  inHost(
    sandbox,
    `require('v8').setFlagsFromString('--expose-gc');
    require('vm').runInNewContext('gc')();
    return process.memoryUsage().heapUsed / 2 ** 20`,
  );

/** From each key to the end of the next frame, while typing into a page's last textarea. */
export async function keyDelays(window: Window, frame: Frame): Promise<number[]> {
  await frame.locator('textarea').last().fill('');
  await frame.evaluate(
    "window.keys || addEventListener('keydown', ({ timeStamp }) => afterFrame(() => keys.push(performance.now() - timeStamp)), true); window.keys = []",
  );
  await window.page.keyboard.type('The quick brown fox jumps over the lazy dog '.repeat(3), { delay: 45 });
  return frame.evaluate('keys');
}

/** Sets `painted[name]` to the end of the first frame that shows each thing, and `changed[name]` to when the page had it. */
export const WATCH_PAINTS = `window.painted = {}; window.changed = {};
window.afterFrame = (work) => requestAnimationFrame(() => Object.assign(new MessageChannel(), { send() { this.port1.onmessage = work; this.port2.postMessage(0); } }).send());
const look = () => {
  const token = document.querySelector('#bare, .message-assistant')?.textContent.match(/token\\d+(?=;)/g)?.at(-1);
  for (const name of [...['#bare', '.message', '.message.lit', '.request', '.cell-doing span', '.tile', '.card'].filter((selector) => !(selector in painted) && document.querySelector(selector)), token]) {
    if (!name || name in painted) continue;
    [painted[name], changed[name]] = [0, Date.now()];
    afterFrame(() => (painted[name] = Date.now()));
  }
};
// VS Code writes a webview's page into a frame that has already loaded.
let watched;
if (location.pathname.endsWith('fake.html') || window.frameElement) setInterval(() => {
  if (!document.body || watched === document.body) return;
  new MutationObserver(look).observe((watched = document.body), { subtree: true, childList: true, characterData: true, attributeFilter: ['class'] });
  look();
}, 4);`;

export const BARE_WEBVIEW = `const began = Date.now();
kept.panel = vscode.window.createWebviewPanel('bare', 'Bare', 1, { enableScripts: true, retainContextWhenHidden: true });
kept.panel.webview.html = '<p id="bare">Text</p><textarea></textarea><script>onmessage = ({ data }) => (bare.textContent = data)</script>';
return began;`;

export const CLOSE_ALL = "await vscode.commands.executeCommand('workbench.action.closeAllEditors');";

export const paintedAt = (frame: Frame, name: string): Promise<number> =>
  until(() => frame.evaluate<number>(`painted[${JSON.stringify(name)}]`), name);

/** `code` opens a tab, and returns the time at which it began. */
export async function timeToPaint(sandbox: Sandbox, window: Window, code: string, selector: string): Promise<number> {
  await inHost(sandbox, CLOSE_ALL);
  await sleep(700);
  const began = await inHost(sandbox, code);
  await sleep(700);
  return (await paintedAt(await window.webview(selector), selector)) - began;
}
