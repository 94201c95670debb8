import { type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import { textOf } from '../content.ts';
import type { AgentEvent, TurnEnd } from '../contract.ts';
import { millisecondsOf } from '../values.ts';
import { assistantMessages, thinkingKind } from './records.ts';
import { Schedule } from './schedule.ts';
import { findingsIn } from './tools.ts';
import { limitReached } from './usage.ts';

export const LOGIN_ADVICE =
  'Claude Code is not logged in. Run "claude" in a terminal and log in there, then try again.';
const FATES: unknown[] = ['completed', 'cancelled', 'discarded', 'refused'];

function advice(error: string | undefined, text: string): string {
  switch (error) {
    case 'authentication_failed':
      return `${LOGIN_ADVICE} (${text})`;
    case 'rate_limit':
      return `Claude Code hit a rate limit. Wait for it to reset or choose another model, then try again. (${text})`;
    case 'billing_error':
      return `Claude Code's account cannot pay for this request. Check its billing, then try again. (${text})`;
    case 'oauth_org_not_allowed':
    case 'account_on_hold':
    case 'verification_required':
    case 'cloud_credential_error':
      return `Claude Code cannot use its account. Run "claude" in a terminal to put that right, then try again. (${text})`;
    case 'model_not_found':
      return `Claude Code cannot use this model. Choose another, then try again. (${text})`;
    case 'prompt_too_long':
      return `The conversation no longer fits the model's context. Send /compact, then try again. (${text})`;
    default:
      return `Claude Code could not finish the turn. Try again once the cause has passed. (${text})`;
  }
}

/** Turns the messages of `claude --output-format stream-json` into events: tokens, tasks, and the ends of turns. */
export class ClaudeStream {
  inTurn = false;
  readonly schedule = new Schedule();
  /** Prompts that were sent and have not ended. One sent late in a turn runs as a further turn of its own. */
  private readonly outstanding = new Set<string>();
  private readonly started = new Set<string>();
  private awaitsResult = false;
  private reportsLifecycle = false;
  private end?: TurnEnd;
  private failure?: string;
  private limit?: { resetsAt?: number };
  /** When the limit resets that last refused a request. */
  private refusedUntil?: number;
  private replyId = '';
  private streamingId?: string;
  private retrying = false;
  /** The calls of ReportFindings that have no result yet. */
  private readonly reports = new Set<string>();
  private readonly tasks = new Map<string, { callId: string; title: string }>();

  constructor(private readonly emit: (event: AgentEvent) => void) {}

  expect(promptId: string): void {
    this.outstanding.add(promptId);
    this.begin();
  }

  taskTitle(taskId: unknown): string | undefined {
    return this.tasks.get(String(taskId))?.title;
  }

  taskOf(callId: string): string | undefined {
    return [...this.tasks].find(([, task]) => task.callId === callId)?.[0];
  }

  take(message: Json): void {
    if (message.parent_tool_use_id) return;
    switch (message.type) {
      case 'stream_event':
        return this.streamEvent(obj(message.event), message);
      case 'assistant':
        return this.assistant(message);
      case 'user':
        return message.isReplay
          ? this.emit({ type: 'accepted', promptId: str(message.uuid) ?? '', unwritten: true })
          : this.toolResult(message);
      case 'system':
        return this.system(message);
      case 'command_lifecycle':
        return this.lifecycle(str(message.command_uuid) ?? '', message.state);
      case 'rate_limit_event': {
        const { status, resetsAt } = obj(message.rate_limit_info);
        return void (this.refusedUntil = status === 'rejected' ? millisecondsOf(resetsAt) : undefined);
      }
      case 'result':
        return this.result(message);
    }
  }

  private begin(): void {
    this.end = undefined;
    if (this.inTurn) return;
    this.inTurn = true;
    this.emit({ type: 'turnStarted' });
  }

  private lifecycle(promptId: string, state: unknown): void {
    this.reportsLifecycle = true;
    if (state === 'started') this.started.add(promptId);
    if (state === 'completed') this.emit({ type: 'accepted', promptId });
    if (!FATES.includes(state) || !this.outstanding.delete(promptId)) return;
    this.started.delete(promptId);
    // A prompt that never began a turn gets no result.
    if (state !== 'completed' && !this.awaitsResult)
      this.end ??=
        state === 'cancelled'
          ? { outcome: 'interrupted' }
          : { outcome: 'failed', problem: `Claude Code ${String(state)} the prompt.` };
    this.endIfDone();
  }

  private endIfDone(): void {
    const { end } = this;
    if (!this.inTurn || !end || this.outstanding.size) return;
    this.inTurn = this.retrying = false;
    this.started.clear();
    this.end = this.failure = this.limit = this.streamingId = undefined;
    this.emit({ type: 'turnEnded', ...end });
  }

  private result(message: Json): void {
    this.awaitsResult = false;
    if (!this.reportsLifecycle) this.outstanding.clear();
    // A turn that fails may never say what became of its prompts.
    if (message.is_error) for (const promptId of this.started) this.outstanding.delete(promptId);
    if (message.terminal_reason === 'prompt_too_long')
      this.failure = advice('prompt_too_long', str(message.result) ?? '');
    const said =
      str(message.result) ?? (Array.isArray(message.errors) ? message.errors.join(' ') : String(message.subtype));
    if (str(message.terminal_reason)?.startsWith('aborted')) this.end = { outcome: 'interrupted' };
    else
      this.end = message.is_error
        ? { outcome: 'failed', problem: this.failure ?? advice(undefined, said), limit: this.limit }
        : { outcome: 'finished' };
    this.endIfDone();
  }

  private toolResult({ message, tool_use_result: result }: Json): void {
    const [{ tool_use_id: id, is_error: failed } = {}] = objects(obj(message).content);
    if (this.reports.delete(String(id)) && !failed)
      this.emit({ type: 'findings', callId: String(id), findings: findingsIn(obj(result)) });
  }

  private streamEvent(event: Json, record: Json): void {
    if (event.type === 'message_start') {
      if (this.streamingId) this.emit({ type: 'restarted' });
      if (this.retrying) this.emit({ type: 'status', status: { note: null, waitsUntil: null } });
      [this.replyId, this.streamingId, this.retrying] = [str(obj(event.message).id) ?? '', undefined, false];
    }
    const delta = obj(event.delta);
    const text = str(delta.text) ?? str(delta.thinking);
    if (event.type !== 'content_block_delta' || !text) return;
    this.streamingId = `${this.replyId}#${num(event.index)}`;
    this.emit({
      type: 'token',
      id: this.streamingId,
      kind: delta.type === 'thinking_delta' ? thinkingKind(record) : 'assistant',
      text,
    });
  }

  private assistant(record: Json): void {
    if (record.error) this.failure = advice(str(record.error), textOf(obj(record.message).content));
    if (record.error)
      this.limit = limitReached(record) && { resetsAt: limitReached(record)?.resetsAt ?? this.refusedUntil };
    if (record.supersedes) this.emit({ type: 'retracted', ids: strings(record.supersedes) });
    if (obj(record.message).model === '<synthetic>') return;
    for (const { name, id } of objects(obj(record.message).content))
      if (name === 'ReportFindings') this.reports.add(String(id));
    for (const block of objects(obj(record.message).content)) this.schedule.take(block);
    for (const message of assistantMessages({ id: str(record.uuid) ?? '', at: str(record.timestamp) }, record)) {
      this.emit({ type: 'message', message, replaces: message.kind === 'tool' ? undefined : this.streamingId });
      if (message.kind !== 'tool') this.streamingId = undefined;
    }
  }

  private system(message: Json): void {
    const taskId = str(message.task_id) ?? '';
    const progress = (text: string | null): void => {
      const callId = this.tasks.get(taskId)?.callId;
      if (callId) this.emit({ type: 'progress', callId, text });
    };
    switch (message.subtype) {
      // Sent at the start of every turn, including one that a finished background task begins.
      case 'init':
        this.awaitsResult = true;
        return this.begin();
      case 'api_retry': {
        [this.retrying, this.streamingId] = [true, undefined];
        this.emit({ type: 'restarted' });
        const waitsUntil = millisecondsOf(obj(message.usage_limit).resets_at);
        if (waitsUntil) return this.emit({ type: 'status', status: { note: null, waitsUntil } });
        const cause = [str(message.error)?.replaceAll('_', ' '), num(message.error_status)].filter(Boolean).join(', ');
        return this.emit({
          type: 'status',
          status: {
            waitsUntil: null,
            note: `Retrying, ${num(message.attempt)} of ${num(message.max_retries)} (${cause})`,
          },
        });
      }
      case 'model_refusal_fallback':
        return this.emit({ type: 'retracted', ids: strings(message.retracted_message_uuids) });
      case 'session_writes_lost': {
        const cause = message.error_code === 'EDQUOT' ? 'the disk quota was used up' : 'the disk was full';
        const problem = `Claude Code could not save part of this conversation, because ${cause}. A resume may lack it. Free some space first.`;
        return strings(message.lost).includes('transcript') ? this.emit({ type: 'unwritten', problem }) : undefined;
      }
      case 'task_started':
        this.tasks.set(taskId, {
          callId: str(message.tool_use_id) ?? '',
          title: str(message.description) ?? 'Subagent',
        });
        return message.task_type === 'local_agent' ? progress('Starting') : undefined;
      case 'task_progress':
        return progress(str(message.description) ?? 'Working');
      case 'task_notification':
        progress(null);
        return void this.tasks.delete(taskId);
      case 'background_tasks_changed': {
        const tasks = objects(message.tasks)
          .filter(({ ambient }) => !ambient)
          .map((task) => ({
            id: str(task.task_id) ?? '',
            title: str(task.description) ?? '',
            subagent: task.task_type === 'local_agent' || undefined,
          }));
        return this.emit({ type: 'status', status: { tasks } });
      }
    }
  }
}
