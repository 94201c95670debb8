const documents = (...names: string[]): string =>
  names.map((name) => `CREATE TABLE ${name} (key TEXT PRIMARY KEY, value TEXT NOT NULL);`).join('\n');

const TIMELINE = `
CREATE TABLE past_sessions (number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL);
CREATE TABLE past_looks (session INTEGER, at INTEGER, look TEXT NOT NULL, PRIMARY KEY (session, at)) WITHOUT ROWID;
CREATE TABLE past_states (session INTEGER, at INTEGER, state INTEGER NOT NULL, active INTEGER NOT NULL, PRIMARY KEY (session, at)) WITHOUT ROWID;
CREATE TABLE watched (start INTEGER PRIMARY KEY, end INTEGER NOT NULL);`;

/** Step n takes the database from `user_version` n to n + 1. A step that was released never changes. */
export const MIGRATIONS: readonly string[] = [
  documents(
    'sessions',
    'removed',
    'records',
    'drafts',
    'queues',
    'ledgers',
    'threads',
    'thread_texts',
    'trusted_folders',
    'state',
  ) + TIMELINE,
];
