import * as vscode from 'vscode';
import type { SessionRow } from '../../protocol/session.ts';
import { oneLine } from '../../protocol/text.ts';

export const SESSION_SCHEME = 'muster-session';
export const CONVERSATION_VIEW = 'muster.conversation';

/** The key identifies. The title is there because a restored tab shows its file name until it is clicked. */
export const sessionUri = ({ key, title }: Pick<SessionRow, 'key' | 'title'>): vscode.Uri =>
  vscode.Uri.from({
    scheme: SESSION_SCHEME,
    path: `/${key}/${oneLine(title, 40).replace(/[\\/]/g, '∕').replace(/^\.+$/, 'Session')}`,
  });

export const keyOfUri = (uri: vscode.Uri): string | undefined =>
  uri.scheme === SESSION_SCHEME ? uri.path.split('/')[1] : undefined;

export const uriOfTab = ({ input }: Pick<vscode.Tab, 'input'>): vscode.Uri | undefined =>
  input instanceof vscode.TabInputCustom ? input.uri : undefined;
