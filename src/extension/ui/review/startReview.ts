import path from 'node:path';
import { obj, str } from '../../protocol/json.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { ReviewRequest, ReviewScope } from '../../protocol/review.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { baseName, count } from '../../protocol/text.ts';
import { OFFERED, takesPrompts } from '../commands/availability.ts';
import { pickAgent } from '../commands/newSession.ts';
import { pickSession } from '../commands/pickSession.ts';
import { type Commands, keyIn, onSession } from '../commands/register.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import { isHere } from '../tree/grouping.ts';
import * as vscode from '../vscode.ts';
import { workspaceFolders } from '../windowContext.ts';

const ROUNDS = [3, 2, 5, LIMITS.reviewRounds];

type Subject = Pick<ReviewRequest, 'workdir' | 'scope'>;

async function pickFolder(): Promise<string | undefined> {
  const folders = workspaceFolders();
  if (!folders.length) throw new Error('Open a folder or a session first, to say what should be reviewed.');
  return folders.length > 1
    ? (await vscode.window.showWorkspaceFolderPick({ placeHolder: 'Review changes in which folder?' }))?.uri.fsPath
    : folders[0];
}

/** The reviewer reads the disk, so the file is saved first. */
async function fileSubject({ document, selection }: vscode.TextEditor): Promise<Subject> {
  await document.save();
  const { start, end } = selection;
  const range = selection.isEmpty
    ? undefined
    : { line: start.line + 1, endLine: end.line + (end.character === 0 && end.line > start.line ? 0 : 1) };
  const workdir = vscode.workspace.getWorkspaceFolder(document.uri)?.uri.fsPath ?? path.dirname(document.uri.fsPath);
  return { workdir, scope: { type: 'file', path: document.uri.fsPath, range } };
}

async function sessionSubject(parts: Parts, given: SessionRow | undefined): Promise<Subject | undefined> {
  const session = given ?? (await pickSession(parts, "Review which session's changes?", OFFERED.reviewChanges));
  if (!session) return undefined;
  const markers = (await parts.hub.call.storedMarkers(session.key)).map(({ id, name }) => ({
    id,
    label: inert(`Since "${name}"`),
  }));
  const since = markers.length
    ? await pick([{ id: undefined, label: 'Everything' }, ...markers], {
        placeHolder: 'Which of its changes?',
      })
    : { id: undefined };
  return since && { workdir: session.workdir, scope: { type: 'session', key: session.key, markerId: since.id } };
}

async function gitSubject(
  { hub }: Parts,
  workdir: string | undefined,
  type: 'uncommitted' | 'branch' | 'commit',
): Promise<Subject | undefined> {
  if (!workdir || type === 'uncommitted') return workdir ? { workdir, scope: { type: 'uncommitted' } } : undefined;
  const options = await hub.call.revisions(workdir, type === 'branch' ? 'branches' : 'commits');
  if (!options.length)
    throw new Error(
      type === 'branch'
        ? 'This repository has no other branch to compare with.'
        : 'This repository has no commits yet.',
    );
  const items = options.map(({ value, label, description = '' }) => ({ value, label: inert(label), description }));
  const chosen = await pick(items, {
    placeHolder: type === 'branch' ? 'Against which branch?' : 'Which commit?',
    matchOnDescription: true,
  });
  return chosen && { workdir, scope: type === 'branch' ? { type, base: chosen.value } : { type, ref: chosen.value } };
}

/** Offers first an agent other than the one that wrote the code. */
async function start(
  parts: Parts,
  subject: Subject,
  source: SessionRow | undefined,
  givenAgent?: string,
): Promise<void> {
  const { store, hub, tabs } = parts;
  const inFolder = store
    .all()
    .filter((row) => !row.review && isHere(row, [subject.workdir]))
    .toSorted((a, b) => b.updatedAt - a.updatedAt);
  const writer = (subject.scope.type === 'session' ? store.get(subject.scope.key) : (source ?? inFolder[0]))?.agent;
  const agent =
    givenAgent ??
    (await pickAgent(parts, 'Who should review?', store.agents.find(({ name }) => name !== writer)?.name, [
      'tools',
      'readOnly',
    ]));
  if (!agent) return;
  const review = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: 'Starting the review' },
    () => hub.call.startReview({ ...subject, agent, sourceKey: source?.key }),
  );
  await tabs.show(source?.key ?? review.key, { beside: !source && subject.scope.type === 'file' });
}

async function reviewChanges(parts: Parts, argument: unknown): Promise<void> {
  const active = parts.store.get(keyIn(argument) ?? parts.tabs.active?.key ?? '');
  const source = active && OFFERED.reviewChanges(active) ? active : undefined;
  const editor =
    vscode.window.activeTextEditor?.document.uri.scheme === 'file' ? vscode.window.activeTextEditor : undefined;
  const choices: [ReviewScope['type'], string, string?][] = [
    ['uncommitted', 'Uncommitted Changes', 'Staged, unstaged and untracked'],
    ['branch', 'This Branch', 'Against its base'],
    ['commit', 'A Commit'],
    ['session', source ? 'What This Session Changed' : 'What a Session Changed'],
  ];
  const fromEditor = argument instanceof vscode.Uri;
  if (editor)
    choices.splice(fromEditor ? 0 : 3, 0, [
      'file',
      editor.selection.isEmpty ? 'This File' : 'The Selection',
      inert(baseName(editor.document.fileName)),
    ]);
  const { type } =
    (await pick(
      choices.map(([each, label, description]) => ({ type: each, label, description })),
      { placeHolder: 'Review what?' },
    )) ?? {};
  if (!type) return;
  const { rootUri } = obj(argument);
  const folder =
    rootUri instanceof vscode.Uri
      ? rootUri
      : fromEditor
        ? vscode.workspace.getWorkspaceFolder(argument)?.uri
        : undefined;
  const subject = await (type === 'file'
    ? fileSubject(editor!)
    : type === 'session'
      ? sessionSubject(parts, source)
      : gitSubject(parts, folder?.fsPath ?? source?.workdir ?? (await pickFolder()), type));
  if (subject) await start(parts, subject, source);
}

async function reviewUntilClean(parts: Parts, { key, agent: writer }: SessionRow): Promise<void> {
  const other = parts.store.agents.find(({ name }) => name !== writer)?.name;
  const agent = await pickAgent(parts, 'Who should review?', other, ['tools', 'readOnly']);
  const items = ROUNDS.map((rounds) => ({ rounds, label: count(rounds, 'review') }));
  const chosen = agent && (await pick(items, { placeHolder: 'Stop after how many, if it is still not clean?' }));
  if (!chosen) return;
  await parts.hub.call.act(key, 'reviewUntilClean', { agent, rounds: chosen.rounds });
  await parts.tabs.show(key);
}

export const reviewCommands = (parts: Parts): Commands => ({
  reviewUntilClean: onSession(
    parts,
    "Review which session's changes?",
    (session) => reviewUntilClean(parts, session),
    takesPrompts,
  ),
  reviewChanges: (argument) => reviewChanges(parts, argument),
  reviewSession: onSession(parts, "Review which session's changes?", (session, argument) =>
    start(
      parts,
      { workdir: session.workdir, scope: { type: 'session', key: session.key, markerId: str(obj(argument).markerId) } },
      session,
      str(obj(argument).agent),
    ),
  ),
});
