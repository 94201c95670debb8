const documents = (...names: string[]): string =>
  names.map((name) => `CREATE TABLE ${name} (key TEXT PRIMARY KEY, value TEXT NOT NULL);`).join('\n');

/** Step n takes the database from `user_version` n to n + 1. A step that was released never changes. */
export const MIGRATIONS: readonly string[] = [documents('sessions', 'removed', 'records', 'drafts', 'queues', 'threads', 'thread_texts', 'trusted_folders', 'state')];
