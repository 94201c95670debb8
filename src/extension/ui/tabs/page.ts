import { nanoid } from 'nanoid';
import type { HostMessage } from '../../protocol/intents.ts';
import { capitalized, messageOf } from '../../protocol/text.ts';
import { focusPicker, pickerOpened } from '../quickInput.ts';
import * as vscode from '../vscode.ts';

export type PageName = 'conversation' | 'overview' | 'usage';
export type CarryOut = (name: string, args: unknown) => Promise<unknown>;

/** Checks a page's message, and says what came of it. The schemas load late, to keep activation short. */
async function replyTo(raw: unknown, carryOut: CarryOut): Promise<HostMessage | undefined> {
  const { data: message } = (await import('../../protocol/schemas.ts')).pageMessageSchema.safeParse(raw);
  if (!message) return undefined;
  const work = message.name === 'focusPicker' ? Promise.resolve(focusPicker()) : carryOut(message.name, message.args);
  const outcome = await work.then(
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
  const assets = webview.asWebviewUri(root);
  webview.onDidReceiveMessage(async (raw: unknown) => {
    const reply = await replyTo(raw, carryOut);
    // To a panel that has closed since, this posts nothing.
    if (reply) await webview.postMessage(reply);
  });
  const listener = pickerOpened.event(() => panel.visible && webview.postMessage({ type: 'pickerOpened' }));
  panel.onDidDispose(() => listener.dispose());
  const nonce = nanoid();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}; img-src data:; base-uri 'none'; form-action 'none'`;
  webview.options = { enableScripts: true, localResourceRoots: [root] };
  webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${capitalized(page)}</title>
<link rel="stylesheet" href="${assets}/${page}.css">
<script type="module" nonce="${nonce}" src="${assets}/${page}.js"></script>
</head>
<body></body>
</html>`;
}
