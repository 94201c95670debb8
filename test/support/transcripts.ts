// Small transcripts of our own making, in the shapes that the agents write.
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import type { Json } from '../../src/extension/protocol/json.ts';
import type { Sandbox } from './sandbox.ts';

export const jsonLines = (records: unknown[]): string =>
  records.map((record) => `${JSON.stringify(record)}\n`).join('');

abstract class Builder {
  readonly records: Json[] = [];

  constructor(
    readonly cwd: string,
    readonly id: string,
    protected time: number,
  ) {}

  abstract readonly sessionId: string;
  abstract readonly relativePath: string;

  get text(): string {
    return jsonLines(this.records);
  }

  /** Writes it into an agent's folder under `home`, and returns the file. */
  save(sandbox: Sandbox, home = sandbox.home): string {
    return sandbox.write(path.join(home, this.relativePath), this.text);
  }

  /** Lets time pass before the next record. */
  wait(ms: number): void {
    this.time += ms;
  }

  protected tick(): string {
    return new Date((this.time += 10)).toISOString();
  }
}

const LONG_AGO = Date.parse('2026-01-05T09:00:00Z');

export class ClaudeFile extends Builder {
  readonly sessionId: string;
  readonly relativePath: string;
  /** The uuid that the next record follows. */
  leaf: string | null = null;

  constructor(cwd = '/work', id: string = randomUUID(), time = LONG_AGO) {
    super(cwd, id, time);
    this.sessionId = `claude:${id}`;
    this.relativePath = `.claude/projects/${cwd.replace(/[^a-z0-9]/gi, '-')}/${id}.jsonl`;
  }

  node(fields: Json): string {
    const record = {
      parentUuid: this.leaf,
      isSidechain: false,
      uuid: randomUUID() as string,
      timestamp: this.tick(),
      cwd: this.cwd,
      sessionId: this.id,
      entrypoint: 'cli',
      ...fields,
    };
    this.records.push(record);
    return (this.leaf = record.uuid);
  }

  user(content: unknown, fields: Json = {}): string {
    return this.node({ type: 'user', message: { role: 'user', content }, ...fields });
  }

  block(block: Json, fields: Json = {}, replyId: string = randomUUID()): string {
    return this.node({ type: 'assistant', message: { id: replyId, role: 'assistant', content: [block] }, ...fields });
  }

  assistant(text: string, fields: Json = {}): string {
    return this.block({ type: 'text', text }, fields);
  }

  /** One block of a reply that was paid for. */
  paid(replyId: string, usage: Json, model = 'claude-opus-5-6', fields: Json = {}): string {
    const message = {
      id: replyId,
      role: 'assistant',
      model,
      stop_reason: 'end_turn',
      usage,
      content: [{ type: 'text', text: 'I will start with the tests.' }],
    };
    return this.node({ type: 'assistant', message, ...fields });
  }

  result(callId: string, content: unknown, fields: Json = {}, isError = false): string {
    return this.user([{ type: 'tool_result', tool_use_id: callId, content, is_error: isError }], fields);
  }

  tool(name: string, input: Json, output: unknown = '', details?: Json, isError = false): string {
    const callId = `toolu_${this.records.length}`;
    const id = this.block({ type: 'tool_use', id: callId, name, input });
    this.result(callId, output, { toolUseResult: details }, isError);
    return id;
  }

  turn(prompt: string, reply = `Reply to ${prompt}`): this {
    this.user(prompt);
    this.assistant(reply);
    return this;
  }

  compact(): void {
    this.node({ type: 'system', subtype: 'compact_boundary', parentUuid: null, logicalParentUuid: this.leaf });
    this.user('A summary of what went before', { isCompactSummary: true });
  }
}

export class CodexFile extends Builder {
  readonly sessionId: string;
  readonly relativePath: string;

  constructor(
    cwd = '/work',
    id: string = randomUUID(),
    private readonly meta: Json = { history_mode: 'paginated' },
    time = LONG_AGO,
    fileId?: string,
  ) {
    super(cwd, id, time);
    this.sessionId = `codex:${id}`;
    const stamp = new Date(time).toISOString();
    this.relativePath = `.codex/sessions/${stamp.slice(0, 10).replaceAll('-', '/')}/rollout-${stamp.slice(0, 19).replaceAll(':', '-')}-${id}${fileId ? `_${fileId}` : ''}.jsonl`;
    this.add('session_meta', {
      id,
      timestamp: stamp,
      cwd,
      originator: 'codex-tui',
      cli_version: '0.177.4',
      source: 'cli',
      model_provider: 'scripted',
      ...meta,
    });
    this.add('response_item', {
      type: 'message',
      role: 'user',
      content: [{ type: 'input_text', text: '<environment_context>injected</environment_context>' }],
    });
  }

  add(type: string, payload: Json): void {
    this.records.push({
      timestamp: this.tick(),
      ...(this.meta.history_mode ? { ordinal: this.records.length } : {}),
      type,
      payload,
    });
  }

  say(role: 'user' | 'assistant', text: string): void {
    const id = this.meta.history_mode ? randomUUID() : undefined;
    this.add('response_item', {
      type: 'message',
      id,
      role,
      content: [{ type: role === 'user' ? 'input_text' : 'output_text', text }],
    });
    const item = {
      type: role === 'user' ? 'UserMessage' : 'AgentMessage',
      id,
      content: [{ type: role === 'user' ? 'text' : 'Text', text }],
    };
    this.add(
      'event_msg',
      id
        ? { type: 'item_completed', item }
        : { type: role === 'user' ? 'user_message' : 'agent_message', message: text },
    );
  }

  /** The running total of an older file, after a request. */
  counted(total: Json, last: Json = total, limits?: Json): void {
    this.add('event_msg', {
      type: 'token_count',
      info: { total_token_usage: total, last_token_usage: last },
      rate_limits: limits,
    });
  }

  command(cmd: string, output: string, code = 0): void {
    const callId = `call_${randomUUID()}`;
    this.add('response_item', {
      type: 'function_call',
      name: 'exec_command',
      arguments: JSON.stringify({ cmd }),
      call_id: callId,
    });
    this.add('response_item', {
      type: 'function_call_output',
      call_id: callId,
      output: `Wall time: 0.1 seconds\nProcess exited with code ${code}\nOutput:\n${output}`,
    });
  }

  turn(prompt: string, reply = `Reply to ${prompt}`, work: () => void = () => {}): this {
    this.add('event_msg', { type: 'task_started' });
    this.say('user', prompt);
    work();
    this.say('assistant', reply);
    this.add('event_msg', { type: 'task_complete' });
    return this;
  }
}
