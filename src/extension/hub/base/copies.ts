// Copies of a database, which lie beside it: a recent one, and one from before each change of format.
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { parseJson } from '../../protocol/json.ts';
import { DAY_MS } from '../../protocol/time.ts';
import { renameSync } from './rename.ts';

/** A copy from before a migration also holds what the person has deleted since, so it does not stay for good. */
const KEEP_OLD_FORMAT_MS = 30 * DAY_MS;

/** Copies the database. Copying reads every row, so it fails on a damaged database and leaves the last good copy. */
export function copyDatabase(file: string, name = 'copy'): void {
  const unfinished = `${file}.${name}.new`;
  // A copy that was killed leaves these behind.
  for (const suffix of ['', '-journal']) fs.rmSync(unfinished + suffix, { force: true });
  fs.writeFileSync(unfinished, '', { mode: 0o600 });
  const source = new DatabaseSync(file, { readOnly: true, timeout: 2000 });
  try {
    source.prepare('VACUUM INTO ?').run(unfinished);
    renameSync(unfinished, `${file}.${name}`);
  } finally {
    source.close();
    fs.rmSync(unfinished, { force: true });
  }
}

/** The latest first. */
export function copiesOf(file: string): { file: string; at: number }[] {
  return fs
    .readdirSync(path.dirname(file))
    .map((name) => path.join(path.dirname(file), name))
    .filter((each) => each.startsWith(file) && /^\.(copy|format-\d+)$/.test(each.slice(file.length)))
    .map((each) => ({ file: each, at: fs.statSync(each).mtimeMs }))
    .toSorted((a, b) => b.at - a.at);
}

export function deleteOldCopies(file: string): void {
  for (const copy of copiesOf(file).slice(1)) if (Date.now() - copy.at > KEEP_OLD_FORMAT_MS) fs.rmSync(copy.file);
}

/** A copy that breaks off, as on a full disk, never takes the database's name. */
export function restoreCopy(copy: string, file: string): void {
  fs.copyFileSync(copy, `${file}.new`);
  renameSync(`${file}.new`, file);
}

/** One document of a table, from the recent copy. A copy from before a migration has it in another format. */
export function documentInCopy(file: string, table: string, key: string): unknown {
  if (!fs.existsSync(`${file}.copy`)) return undefined;
  const source = new DatabaseSync(`${file}.copy`, { readOnly: true });
  try {
    return parseJson(String(source.prepare(`SELECT value FROM ${table} WHERE key = ?`).get(key)?.value));
  } catch {
    // The copy is damaged too, or is from before the table existed.
    return undefined;
  } finally {
    source.close();
  }
}
