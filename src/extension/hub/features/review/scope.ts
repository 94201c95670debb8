// What a review is about, in words for the reviewer.
import path from 'node:path';
import { remarkOn } from '../../../protocol/changes.ts';
import { realPath } from '../../../system/paths.ts';
import type { ReviewScope } from '../../../protocol/review.ts';
import { count, fenced, oneLine } from '../../../protocol/text.ts';
import { git } from '../../base/git/run.ts';
import { titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Caller } from '../../sessions/trust.ts';
import type { Changes } from '../changes/index.ts';
import type { Markers } from '../markers/index.ts';
import type { Snapshots } from '../snapshots/index.ts';
import { readSource } from './threads.ts';

/** A larger diff is left for the agent to read in parts. */
const DIFF_CHARACTERS = 60_000;
const DIFF_LINES = 5000;
const LISTED_FILES = 200;
const PLAIN_DIFF = ['--no-ext-diff', '--no-textconv', '--no-color', '--relative', '--find-renames'];

type Git = (...args: string[]) => Promise<string>;

export interface ScopeNeeds {
  list: SessionList;
  markers: Markers;
  changes: Changes;
  snapshots: Snapshots;
}

export interface Scope {
  title: string;
  text: string;
}

/** Names are quoted, since they may hold anything. */
function fileList(heading: string, lines: string[]): string[] {
  const more = lines.length > LISTED_FILES ? [`and ${count(lines.length - LISTED_FILES, 'more', 'more')}`] : [];
  return lines.length
    ? [`${heading}\n${[...lines.slice(0, LISTED_FILES), ...more].map((line) => `- ${line}`).join('\n')}`]
    : [];
}

async function diffOf(run: Git, revisions: string[]): Promise<string[]> {
  const diff = (...args: string[]): Promise<string> => run('diff', ...PLAIN_DIFF, ...args, ...revisions, '--');
  const stats = [...(await diff('--numstat', '-z')).matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]*)\0)?([^\0]*)\0/g)];
  if (!stats.length) return [];
  const files = stats.map(
    ([, added, removed, from, file]) =>
      `${from ? `${JSON.stringify(from)} renamed to ` : ''}${JSON.stringify(file)} (${added === '-' ? 'binary' : `+${added} -${removed}`})`,
  );
  const lines = stats.reduce((sum, [, added, removed]) => sum + (Number(added) || 0) + (Number(removed) || 0), 0);
  const text = lines <= DIFF_LINES ? await diff().catch(() => undefined) : undefined;
  const fits = text !== undefined && text.length <= DIFF_CHARACTERS;
  return [
    ...fileList('Changed files:', files),
    fits
      ? fenced(text, 'diff')
      : `The diff is too large to include. Read it in parts with: git diff ${revisions.join(' ')} -- <file>`,
  ];
}

async function commitOf(run: Git, ref: string): Promise<string> {
  return run('rev-parse', '--verify', '--end-of-options', `${ref.trim()}^{commit}`).then(
    (sha) => sha.trim(),
    () => {
      throw new Error(`This repository has no commit or branch "${ref}".`);
    },
  );
}

export async function requireRepository(run: Git, workdir: string): Promise<void> {
  await run('rev-parse', '--show-toplevel').catch((error: unknown) => {
    throw /not a git repository/i.test(String(error))
      ? new Error(`${workdir} is not in a git repository. A file, or what a session changed, can still be reviewed.`)
      : error;
  });
}

async function gitScope(
  run: Git,
  scope: Extract<ReviewScope, { type: 'uncommitted' | 'branch' | 'commit' }>,
): Promise<{ title: string; parts: string[] }> {
  // Before the first commit, everything is compared with nothing.
  const orNothing = (ref: string): Promise<string> =>
    commitOf(run, ref).catch(async () => (await run('hash-object', '-t', 'tree', '--stdin')).trim());
  if (scope.type === 'uncommitted') {
    const untracked = (await run('ls-files', '-z', '--others', '--exclude-standard'))
      .split('\0')
      .filter(Boolean)
      .map((file) => JSON.stringify(file));
    return {
      title: 'the uncommitted changes',
      parts: [
        ...fileList('New files, which are not in any diff. Read them in full:', untracked),
        ...(await diffOf(run, [await orNothing('HEAD')])),
      ],
    };
  }
  if (scope.type === 'commit') {
    const commit = await commitOf(run, scope.ref);
    const subject = oneLine(await run('log', '-1', '--no-show-signature', '--format=%s', commit), 60);
    return {
      title: `commit ${commit.slice(0, 8)}, "${subject}"`,
      parts: await diffOf(run, [await orNothing(`${commit}^`), commit]),
    };
  }
  const [base, head] = [await commitOf(run, scope.base), await commitOf(run, 'HEAD')];
  const forkPoint = await run('merge-base', base, head).catch(() => {
    throw new Error(`This branch has no history in common with ${scope.base}.`);
  });
  const branch = (await run('branch', '--show-current')).trim() || 'this branch';
  return { title: `${branch} against ${scope.base}`, parts: await diffOf(run, [forkPoint.trim(), head]) };
}

async function sessionScope(
  { list, markers, changes, snapshots }: ScopeNeeds,
  workdir: string,
  caller: Caller,
  { key, markerId }: Extract<ReviewScope, { type: 'session' }>,
): Promise<{ title: string; parts: string[] }> {
  const scope = markerId ? { markerId } : 'session';
  const { root, files, notes } = await changes.scopes.list(key, scope, caller);
  const ids = (await changes.scopes.select(key, scope)).turns.map(({ id }) => id);
  const marker = markerId && (await markers.of(key)).find(({ id }) => id === markerId)?.name;
  const folder = await realPath(workdir);
  const nameOf = (file: string): string => path.relative(folder, path.resolve(root, file));
  const patch = ids.length ? await snapshots.patch(ids, caller.context.env, DIFF_CHARACTERS) : '';
  const calls = files
    .flatMap(({ edits = [] }) => edits)
    .map(
      ({ path: file, hunks }) => `--- ${nameOf(file)}\n${hunks.map(({ lines }) => lines.join('\n')).join('\n@@\n')}`,
    );
  const text = patch === undefined ? undefined : patch + calls.join('\n');
  const names = files.map(
    (file) => `${JSON.stringify(nameOf(file.path))} (${[file.status, remarkOn(file)].filter(Boolean).join(', ')})`,
  );
  const parts = [
    ...fileList('Changed files:', names),
    ...notes,
    text !== undefined && text.length <= DIFF_CHARACTERS
      ? fenced(text, 'diff')
      : 'The changes are too large to include. Read the files.',
  ];
  return {
    title: `what "${titleOf(list.get(key))}" changed${marker ? ` since the marker "${marker}"` : ''}`,
    parts: files.length ? parts : [],
  };
}

export async function describeScope(
  needs: ScopeNeeds,
  workdir: string,
  caller: Caller,
  scope: ReviewScope,
): Promise<Scope> {
  if (scope.type === 'file') {
    await readSource(scope.path);
    const { range } = scope;
    const lines = range ? `lines ${range.line} to ${range.endLine} of ` : '';
    return {
      title: lines + path.basename(scope.path),
      text: `Read ${lines}${JSON.stringify(path.relative(workdir, scope.path))}, and whatever else you need to judge it.`,
    };
  }
  const run: Git = (...args) => git(workdir, caller.context.env, ...args);
  if (scope.type !== 'session') await requireRepository(run, workdir);
  const { title, parts } = await (scope.type === 'session'
    ? sessionScope(needs, workdir, caller, scope)
    : gitScope(run, scope));
  if (!parts.length) throw new Error(`There is nothing to review in ${title}.`);
  return { title, text: parts.join('\n\n') };
}
