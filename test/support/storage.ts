import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Database } from '../../src/extension/hub/base/database.ts';

/** Gives each test a folder, and real databases in it that do not wait for the disk. */
export function useStorage() {
  let count = 0;
  const storage = {
    folder: '',
    open() {
      const db = Database.open(path.join(storage.folder, `${++count}.db`));
      db.define('PRAGMA synchronous = OFF');
      return db;
    },
  };
  beforeEach(() => (storage.folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'muster-test-')))));
  afterEach(() => fs.rmSync(storage.folder, { recursive: true }));
  return storage;
}
