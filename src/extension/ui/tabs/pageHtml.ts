import { nanoid } from 'nanoid';
import * as vscode from 'vscode';

/** Loads one of the page bundles, under a policy that allows nothing else: no inline code, and nothing remote. */
export function showPage(webview: vscode.Webview, extensionUri: vscode.Uri, bundle: string, title: string): void {
  const root = vscode.Uri.joinPath(extensionUri, 'dist', 'webview');
  const asset = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(root, name)).toString();
  const nonce = nanoid();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}; img-src data:; base-uri 'none'; form-action 'none'`;
  webview.options = { enableScripts: true, localResourceRoots: [root] };
  webview.html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="stylesheet" href="${asset(`${bundle}.css`)}">
<script type="module" nonce="${nonce}" src="${asset(`${bundle}.js`)}"></script>
</head>
<body></body>
</html>`;
}
