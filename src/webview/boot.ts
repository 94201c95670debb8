// The only script in a page's HTML. Sending the page's code to each new tab would take longer than running it, so the
// browser keeps a copy, which runs only if it has the digest that the HTML names.
import type { Booted } from './controls/bridge.ts';

declare function acquireVsCodeApi(): Booted['vscode'];

const { nonce, dataset } = document.currentScript as HTMLScriptElement;
document.currentScript?.remove();
const slot = `muster.${dataset.page}`;
const sent = Promise.withResolvers<string>();
const booted: Booted = { vscode: acquireVsCodeApi(), early: [] };
Object.assign(window, { booted });

window.addEventListener('message', ({ data, origin }) => {
  if (origin !== window.origin) return;
  if (data.type === 'code') sent.resolve(data.code);
  else if (booted.receive) booted.receive(data);
  else booted.early.push(data);
});

async function keptCode(): Promise<string> {
  const code = localStorage.getItem(slot) ?? '';
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(code)));
  if (btoa(String.fromCharCode(...digest)) !== dataset.digest) throw new Error('Another version');
  return code;
}

function sentCode(): Promise<string> {
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- VS Code's postMessage takes none
  booted.vscode.postMessage('code');
  // Without room for a copy, the next tab asks again.
  sent.promise.then((code) => localStorage.setItem(slot, code)).catch(() => {});
  return sent.promise;
}

void keptCode()
  .catch(sentCode)
  .then((code) =>
    document.head.append(
      Object.assign(document.createElement('script'), { nonce, text: `'use strict';(()=>{${code}})()` }),
    ),
  );
