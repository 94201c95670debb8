import { hash } from 'node:crypto';
import fs from 'node:fs';
import { nanoid } from 'nanoid';
import * as vscode from 'vscode';
import type { HostMessage } from '../../protocol/intents.ts';
import { capitalized, messageOf } from '../../protocol/text.ts';

type PageName = 'conversation' | 'map';
type CarryOut = (name: string, args: unknown) => Promise<unknown>;

interface Assets {
  boot: string;
  /** With its styles. */
  code: string;
  digest: string;
}

const loaded = new Map<PageName, Assets>();

function assetsOf(webview: vscode.Webview, root: vscode.Uri, page: PageName): Assets {
  const read = (name: string): string =>
    fs
      .readFileSync(vscode.Uri.joinPath(root, name).fsPath, 'utf8')
      .replace(/"\.\/(?=(highlight|toolkit)\.js|codicon)/g, () => `"${webview.asWebviewUri(root)}/`);
  if (!loaded.has(page)) {
    const style = `document.adoptedStyleSheets = [new CSSStyleSheet()]; document.adoptedStyleSheets[0].replaceSync(${JSON.stringify(read(`${page}.css`))});`;
    const code = style + read(`${page}.js`);
    loaded.set(page, {
      boot: read('boot.js'),
      code,
      digest: hash('sha256', code, 'base64'),
    });
  }
  return loaded.get(page)!;
}

/** Checks a page's message, and says what came of it. The schemas load late, to keep activation short. */
async function replyTo(raw: unknown, carryOut: CarryOut): Promise<HostMessage | undefined> {
  const { data: message } = (await import('../../protocol/intents.ts')).pageMessageSchema.safeParse(raw);
  if (!message) return undefined;
  const outcome = await carryOut(message.name, message.args).then(
    (result) => ({ result }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
  return { type: 'reply', call: message.call, ...outcome };
}

/** Shows a page, under a policy that allows no other code and nothing remote, and answers its intents. */
export function showPage(
  panel: vscode.WebviewPanel,
  extensionUri: vscode.Uri,
  page: PageName,
  carryOut: CarryOut,
): void {
  const { webview } = panel;
  const root = vscode.Uri.joinPath(extensionUri, 'dist', 'webview');
  const { boot, code, digest } = assetsOf(webview, root, page);
  webview.onDidReceiveMessage(async (raw: unknown) => {
    const reply = raw === 'code' ? { type: 'code', code } : await replyTo(raw, carryOut);
    // To a panel that has closed since, this posts nothing.
    if (reply) await webview.postMessage(reply);
  });
  const nonce = nanoid();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; font-src ${webview.cspSource}; img-src data:; base-uri 'none'; form-action 'none'`;
  webview.options = { enableScripts: true, localResourceRoots: [root] };
  webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${capitalized(page)}</title>
</head>
<body><script nonce="${nonce}" data-page="${page}" data-digest="${digest}">{${boot}}</script></body>
</html>`;
}
