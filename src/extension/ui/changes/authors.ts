// From code to the conversation: which sessions changed a file, and which turn wrote a line.
import type { Author } from '../../protocol/changes.ts';
import { ago, baseName } from '../../protocol/text.ts';
import type { Commands } from '../commands/register.ts';
import { inert, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import { besideCode } from '../tabs/files.ts';
import * as vscode from '../vscode.ts';

const COVERAGE = 'Where a turn has no snapshot, Muster knows only its edit calls.';

const stillReading = (complete: boolean): string => (complete ? '' : ' Muster is still reading older conversations.');

async function pickAuthor({ store }: Parts, authors: Author[], placeHolder: string): Promise<Author | undefined> {
  const items = authors.flatMap((author) => {
    const row = store.get(author.sessionKey);
    if (!row) return [];
    const { label, icon } = store.agent(row.agent);
    const description = [label, ago(author.at, Date.now()), author.doubtful && 'not certain']
      .filter(Boolean)
      .join(' · ');
    return [
      {
        author,
        label: inert(row.title),
        iconPath: new vscode.ThemeIcon(icon),
        description: inert(description),
        detail: author.text && inert(author.text),
      },
    ];
  });
  return (await pick(items, { placeHolder, matchOnDetail: true }))?.author;
}

async function goTo({ tabs }: Parts, author: Author | undefined): Promise<void> {
  if (author)
    await tabs.show(author.sessionKey, {
      column: tabs.editorTabs(author.sessionKey).length ? undefined : besideCode(),
      effect: { type: 'jump', messageId: author.messageId },
    });
}

async function whoChanged(parts: Parts, argument: unknown): Promise<void> {
  const uri = argument instanceof vscode.Uri ? argument : vscode.window.activeTextEditor?.document.uri;
  if (uri?.scheme !== 'file') throw new Error('Open a file first.');
  const [name, { authors, complete }] = [baseName(uri.fsPath), await parts.hub.call.authors(uri.fsPath)];
  if (!authors.length) return void showInfo(`No session has changed ${name}.${stillReading(complete)} ${COVERAGE}`);
  await goTo(parts, await pickAuthor(parts, authors, `Changes of ${name}, the latest first.${stillReading(complete)}`));
}

async function whoWroteLine(parts: Parts): Promise<void> {
  const { document, selection } = vscode.window.activeTextEditor ?? {};
  if (document?.uri.scheme !== 'file' || !selection) throw new Error('Put the cursor on a line of a file first.');
  const { line } = selection.active;
  const { authors, complete } = await parts.hub.call.authors(document.uri.fsPath, { text: document.getText(), line });
  if (!authors.length)
    return void showInfo(`No turn wrote line ${line + 1} as it is now.${stillReading(complete)} ${COVERAGE}`);
  const isSure = authors.length === 1 && !authors[0]!.doubtful;
  await goTo(parts, isSure ? authors[0] : await pickAuthor(parts, authors, `These may have written line ${line + 1}`));
}

export const authorCommands = (parts: Parts): Commands => ({
  whoChanged: (argument) => whoChanged(parts, argument),
  whoWroteLine: () => whoWroteLine(parts),
});
