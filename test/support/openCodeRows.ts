// Writes sessions as OpenCode does, into its own database or into one that has only what Muster reads.
import fs from 'node:fs';
import path from 'node:path';
import { DatabaseSync, type SQLInputValue, type StatementSync } from 'node:sqlite';

const TABLES = `
PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, project_id, parent_id, slug, directory, title, version, revert, time_created, time_updated);
CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT REFERENCES session ON DELETE CASCADE, time_created INTEGER, time_updated, data);
CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT REFERENCES message ON DELETE CASCADE, session_id TEXT, time_created, time_updated, data);
CREATE TABLE IF NOT EXISTS event_sequence (aggregate_id TEXT PRIMARY KEY, seq);
CREATE TABLE IF NOT EXISTS event (id TEXT PRIMARY KEY, aggregate_id TEXT REFERENCES event_sequence ON DELETE CASCADE, seq, type, data);
CREATE TABLE IF NOT EXISTS session_message (id TEXT PRIMARY KEY, session_id);
CREATE INDEX IF NOT EXISTS message_session_time_created_id_idx ON message (session_id, time_created, id);
CREATE INDEX IF NOT EXISTS part_message_id_id_idx ON part (message_id, id);`;

export const TOKENS = { input: 600, output: 40, reasoning: 10, cache: { read: 400, write: 0 } };

export const databaseIn = (home: string): string => path.join(home, '.local/share/opencode/opencode.db');

export class OpenCodeRows {
  readonly db: DatabaseSync;
  private readonly statements = new Map<string, StatementSync>();
  /** Ids sort by time, as OpenCode's do. */
  time = Date.now() - 86_400_000;
  /** How many bytes each event of the log has. */
  padding = 0;

  constructor(
    readonly file: string,
    private readonly projectId = 'global',
  ) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    this.db = new DatabaseSync(file);
    this.db.exec(TABLES);
  }

  session(directory: string, title = 'New session - 2026-01-01T00:00:00.000Z', parent: string | null = null): string {
    const id = this.id('ses');
    this.run(
      `INSERT INTO session (id, project_id, parent_id, slug, directory, title, version, time_created, time_updated)
       VALUES (?1, ?2, ?3, ?1, ?4, ?5, '1', ?6, ?6)`,
      id,
      this.projectId,
      parent,
      directory,
      title,
      this.time,
    );
    this.logged(id);
    return id;
  }

  /** Given an id, it changes that row in place. */
  message(session: string, data: Record<string, unknown> & { time?: object }, id = this.id('msg')): string {
    const created = Number.parseInt(id.slice(4), 16);
    const json = JSON.stringify({ ...data, time: { created, ...data.time } });
    this.run(
      'INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE SET data = ?4',
      id,
      session,
      created,
      json,
    );
    this.logged(session);
    return id;
  }

  part(session: string, message: string, data: object, id = this.id('prt')): string {
    this.run(
      'INSERT INTO part VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO UPDATE SET data = ?5',
      id,
      message,
      session,
      this.time,
      JSON.stringify(data),
    );
    this.logged(session);
    return id;
  }

  prompt(session: string, text: string): string {
    const id = this.message(session, {
      role: 'user',
      agent: 'build',
      model: { providerID: 'scripted', modelID: 'model' },
    });
    this.part(session, id, { type: 'text', text });
    return id;
  }

  /** One whole request to the model. */
  reply(session: string, parentID: string, part: { type: string } & Record<string, unknown>): string {
    const finish = part.type === 'tool' ? 'tool-calls' : 'stop';
    const id = this.message(session, {
      role: 'assistant',
      parentID,
      modelID: 'model',
      tokens: TOKENS,
      finish,
      time: { completed: this.time + 1 },
    });
    for (const each of [{ type: 'step-start' }, part, { type: 'step-finish' }]) this.part(session, id, each);
    return id;
  }

  /** Returns the prompt's id. */
  turn(session: string, prompt: string, text = `Reply to ${prompt}`): string {
    const id = this.prompt(session, prompt);
    this.reply(session, id, { type: 'text', text, time: { start: this.time, end: this.time } });
    return id;
  }

  logged(session: string): void {
    this.run(
      'INSERT INTO event_sequence (aggregate_id, seq) VALUES (?, 0) ON CONFLICT DO UPDATE SET seq = seq + 1',
      session,
    );
    this.run(
      "INSERT INTO event SELECT ?, aggregate_id, seq, 'message.updated.1', json_quote(printf('%*s', ?, '')) FROM event_sequence WHERE aggregate_id = ?",
      this.id('evt'),
      this.padding,
      session,
    );
  }

  run(sql: string, ...values: SQLInputValue[]): void {
    if (!this.statements.has(sql)) this.statements.set(sql, this.db.prepare(sql));
    this.statements.get(sql)!.run(...values);
  }

  private id(kind: string): string {
    return `${kind}_${(++this.time).toString(16)}`;
  }
}

export const command = (text: string, status: string, more: object = {}) => ({
  type: 'tool',
  tool: 'bash',
  callID: 'call_0',
  state: { status, input: { command: text }, ...more },
});
