import fs from 'node:fs';
import { nanoid } from 'nanoid';
import * as vscode from 'vscode';
import type { HostMessage } from '../../protocol/intents.ts';
import { messageOf } from '../../protocol/text.ts';

type Reply = Extract<HostMessage, { type: 'reply' }>;

/** Checks a page's message, and sends back what came of it. The schemas load late, to keep activation short. */
export async function answerPage(
  raw: unknown,
  carryOut: (name: string, args: unknown) => Promise<unknown>,
  post: (reply: Reply) => void,
): Promise<void> {
  const { data: message } = (await import('../../protocol/intents.ts')).pageMessageSchema.safeParse(raw);
  if (!message) return;
  const outcome = await carryOut(message.name, message.args).then(
    (result) => ({ result }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
  post({ type: 'reply', call: message.call, ...outcome });
}

/** Shows one of the page bundles, under a policy that allows no other code and nothing remote. It goes inline, because fetching it delays the first paint. */
export function showPage(webview: vscode.Webview, extensionUri: vscode.Uri, bundle: string, title: string): void {
  // The page's first message will need these.
  setImmediate(() => void import('../../protocol/intents.ts'));
  const root = vscode.Uri.joinPath(extensionUri, 'dist', 'webview');
  const inline = (name: string): string =>
    fs
      .readFileSync(vscode.Uri.joinPath(root, name).fsPath, 'utf8')
      .replace(/"\.\/(?=highlight\.js|codicon)/g, () => `"${webview.asWebviewUri(root)}/`)
      // HTML would read on past the end of a script that holds this.
      .replaceAll('<!--', '\\x3C!--');
  const nonce = nanoid();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; font-src ${webview.cspSource}; img-src data:; base-uri 'none'; form-action 'none'`;
  webview.options = { enableScripts: true, localResourceRoots: [root] };
  webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style nonce="${nonce}">${inline(`${bundle}.css`)}</style>
<script type="module" nonce="${nonce}">${inline(`${bundle}.js`)}</script>
</head>
<body></body>
</html>`;
}
