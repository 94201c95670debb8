import type { SessionRow } from '../../protocol/session.ts';
import { baseName, dayAndTime, oneLine } from '../../protocol/text.ts';
import * as vscode from '../vscode.ts';

export const SESSION_SCHEME = 'muster-session';
export const CONVERSATION_VIEW = 'muster.conversation';

const segment = (text: string): string => oneLine(text, 40).replace(/[\\/]/g, '∕').replace(/^\.*$/, 'Session');

/**
 * The key identifies. The path is for people: a restored tab shows its file name until it is clicked, and tabs with one
 * name show the folder that differs. `variant` makes it another editor, or a row of the tree.
 */
export const sessionUri = (
  { key, title, workdir, createdAt }: Pick<SessionRow, 'key' | 'title' | 'workdir' | 'createdAt'>,
  variant?: string,
): vscode.Uri =>
  vscode.Uri.from({
    scheme: SESSION_SCHEME,
    path: `/${segment(baseName(workdir))}/${dayAndTime(createdAt)}/${segment(title)}`,
    query: `key=${key}${variant ? `&${variant}` : ''}`,
  });

/** The tabs that version 0.1.0 left open have the key first in their path. */
export const keyOfUri = ({ scheme, query, path }: vscode.Uri): string | undefined =>
  scheme === SESSION_SCHEME ? (/^key=([\w-]+)/.exec(query)?.[1] ?? path.split('/')[1]) : undefined;

export const uriOfTab = ({ input }: Pick<vscode.Tab, 'input'>): vscode.Uri | undefined =>
  input instanceof vscode.TabInputCustom ? input.uri : undefined;
