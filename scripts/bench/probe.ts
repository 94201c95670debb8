// A second extension, which runs the benchmark's code in the extension host, and the script that watches pages paint.
import net from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Frame } from 'playwright-core';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { until } from '../../test/support/until.ts';
import type { Window } from '../../test/support/window.ts';
import { run } from '../lib/programs.ts';

const MANIFEST = {
  name: 'probe',
  publisher: 'bench',
  version: '1.0.0',
  engines: { vscode: '^1.109.0' },
  main: 'main.js',
  activationEvents: ['onStartupFinished'],
};

const main = (socket: string): string => `const vscode = require('vscode');
const delays = require('perf_hooks').monitorEventLoopDelay({ resolution: 10 });
const kept = {};
exports.activate = () => {
  require('fs').rmSync(${JSON.stringify(socket)}, { force: true });
  require('net').createServer({ allowHalfOpen: true }, (socket) => socket.once('data', async (code) => {
    const api = vscode.extensions.getExtension('muster.muster')?.exports;
    const outcome = await eval('(async () => {' + code + '})()').then((value) => ({ value }), (error) => ({ error: String(error) }));
    socket.end(JSON.stringify(outcome));
  })).listen(${JSON.stringify(socket)});
};`;

export function packageProbe(sandbox: Sandbox): string {
  sandbox.write('probe/package.json', JSON.stringify(MANIFEST));
  sandbox.write('probe/main.js', main(path.join(sandbox.root, 'probe.sock')));
  const vsix = path.join(sandbox.root, 'probe.vsix');
  const create = `require('@vscode/vsce').createVSIX(${JSON.stringify({ cwd: sandbox.folder('probe'), packagePath: vsix, dependencies: false, allowMissingRepository: true, skipLicense: true })})`;
  run(process.execPath, ['-e', create], { quiet: true });
  return vsix;
}

export async function inHost<T = number>(sandbox: Sandbox, code: string): Promise<T> {
  const { value, error } = JSON.parse(await text(net.connect(path.join(sandbox.root, 'probe.sock')).end(code))) as {
    value: T;
    error?: string;
  };
  if (error) throw new Error(error);
  return value;
}

/** Sets `painted[name]` to the end of the first frame that shows each thing, and keeps the delay of each key. */
export const WATCH_PAINTS = `window.painted = {};
window.afterFrame = (work) => requestAnimationFrame(() => Object.assign(new MessageChannel(), { send() { this.port1.onmessage = work; this.port2.postMessage(0); } }).send());
const look = () => {
  const token = document.querySelector('#bare, .message-assistant')?.textContent.match(/token\\d+(?=;)/g)?.at(-1);
  for (const name of [...['#bare', '.message', '.message.lit', '.request', '.cell-doing span', '.tile'].filter((selector) => !(selector in painted) && document.querySelector(selector)), token]) {
    if (!name || name in painted) continue;
    painted[name] = 0;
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
