import { type Json, num, obj, objects, str, strings } from '../../../protocol/json.ts';
import type { ToolCall } from '../../../protocol/message.ts';
import { oneLine } from '../../../protocol/text.ts';
import { textOf } from '../content.ts';
import type { AgentEvent, TurnEnd } from '../contract.ts';
import { editCall } from '../patches.ts';
import { COMPACTED, errorText, replyText } from './texts.ts';
import { commandCall, commandStatus, fileEdit, statusOf } from './tools.ts';
import { fullUntil, isLimitError, limitsIn } from './usage.ts';

export const LOGIN_ADVICE = 'Codex is not logged in. Run "codex login" in a terminal, then try again.';

function advice(error: Json): string {
  const [text, info] = [errorText(error) ?? 'no reason given', JSON.stringify(error.codexErrorInfo ?? '')];
  if (/usageLimit|SpendLimit|rateLimit|429/.test(info))
    return `Codex hit a rate limit. Wait for it to reset or choose another model, then try again. (${text})`;
  if (/unauthorized|401/.test(info)) return `${LOGIN_ADVICE} (${text})`;
  if (info.includes('contextWindowExceeded'))
    return `The conversation no longer fits the model's context. Send /compact, then try again. (${text})`;
  return `Codex could not finish the turn. Try again once the cause has passed. (${text})`;
}

function endOf(turn: Json, resetsAt: number | undefined): TurnEnd {
  const error = obj(turn.error);
  if (turn.status === 'failed')
    return { outcome: 'failed', problem: advice(error), limit: isLimitError(error) ? { resetsAt } : undefined };
  return { outcome: turn.status === 'interrupted' ? 'interrupted' : 'finished' };
}

function callOf(item: Json): ToolCall | undefined {
  if (item.type === 'fileChange') {
    return editCall(
      objects(item.changes).map(({ path, kind, diff }) =>
        fileEdit(str(path) ?? '', obj(kind).type, str(diff) ?? '', obj(kind).move_path),
      ),
    );
  }
  const actions = objects(item.commandActions);
  return item.type === 'commandExecution'
    ? commandCall(actions.length === 1 ? actions[0]?.command : item.command, actions)
    : undefined;
}

/** What the person should know, and the transcript does not keep. */
function warningOf(method: string, params: Json): string | undefined {
  const { status, eventName, entries } = obj(params.run);
  switch (method) {
    case 'warning':
    case 'guardianWarning':
      // Every turn with a custom provider's model says this.
      return str(params.message)?.startsWith('Model metadata for') ? undefined : str(params.message);
    case 'configWarning':
      // Every start on a Linux without its own bubblewrap says this, and goes on with the one that Codex carries.
      if (str(params.summary)?.includes('will use the bundled bubblewrap')) return undefined;
      return [str(params.summary), str(params.details)?.trim().split('\n')[0] ?? str(params.path)]
        .filter(Boolean)
        .join(' ');
    case 'model/rerouted':
      return `Codex is answering with ${str(params.toModel)} in place of ${str(params.fromModel)}.`;
    case 'mcpServer/startupStatus/updated':
      return str(params.error);
    case 'hook/completed':
      return status === 'completed'
        ? undefined
        : `A ${str(eventName)} hook ${status === 'failed' ? 'failed' : 'stopped this'}. ${textOf(entries)}`;
    default:
      return undefined;
  }
}

/** Turns the app server's notifications about one thread, and its subagents, into events. */
export class CodexStream {
  /** Calls in progress, by item id, for the requests that refer to them. */
  readonly calls = new Map<string, ToolCall>();
  /** The commands that the model has started and said nothing after, so that it is still waiting for them. */
  readonly awaited = new Set<string>();
  /** The running turn of each thread. */
  readonly turns = new Map<string, string>();
  /** Subagents' threads, with the call that started each. */
  readonly subagents = new Map<string, { callId: string; title: string }>();
  private fullUntil?: number;
  private retrying = false;

  constructor(private readonly emit: (event: AgentEvent) => void) {}

  take(method: string, params: Json): void {
    const threadId = str(params.threadId) ?? '';
    const item = obj(params.item);
    if (method === 'turn/started') this.turns.set(threadId, str(obj(params.turn).id) ?? '');
    if (method === 'turn/completed') this.turns.delete(threadId);
    if (method === 'item/started' || method === 'item/completed') this.track(item, method === 'item/completed');
    const subagent = this.subagents.get(threadId);
    if (!subagent) return this.own(method, params, item);
    const doing =
      method === 'item/started' ? (callOf(item)?.text ?? 'Working') : method === 'turn/started' ? 'Working' : undefined;
    if (doing || method === 'turn/completed')
      this.emit({ type: 'progress', callId: subagent.callId, text: doing ? oneLine(doing, 100) : null });
  }

  private track(item: Json, completed: boolean): void {
    const [id, call] = [str(item.id) ?? '', callOf(item)];
    if (completed) this.calls.delete(id);
    else if (call) this.calls.set(id, call);
    const spawned = item.tool === 'spawnAgent' ? strings(item.receiverThreadIds) : strings([item.agentThreadId]);
    for (const thread of spawned) {
      if (!this.subagents.has(thread))
        this.subagents.set(thread, {
          callId: id,
          title: oneLine(str(item.prompt) ?? str(item.agentPath) ?? 'Subagent', 60),
        });
    }
  }

  private own(method: string, params: Json, item: Json): void {
    const [id, text] = [str(params.itemId) ?? '', str(params.delta) ?? ''];
    if (this.retrying && method.startsWith('item/')) this.note(null);
    switch (method) {
      case 'turn/started':
        this.awaited.clear();
        return this.emit({ type: 'turnStarted' });
      case 'turn/completed':
        return this.emit({ type: 'turnEnded', ...endOf(obj(params.turn), this.fullUntil) });
      case 'item/agentMessage/delta':
        return this.emit({ type: 'token', id, kind: 'assistant', text });
      case 'item/reasoning/summaryTextDelta':
      case 'item/reasoning/textDelta':
        return this.emit({ type: 'token', id, kind: 'thinking', text });
      case 'item/reasoning/summaryPartAdded':
        return params.summaryIndex ? this.emit({ type: 'token', id, kind: 'thinking', text: '\n\n' }) : undefined;
      case 'item/commandExecution/outputDelta':
        return this.emit({ type: 'progress', callId: id, text, append: true });
      case 'item/started':
      case 'item/completed':
        return this.item(item, method === 'item/completed');
      case 'error':
        if (!params.willRetry) return;
        this.emit({ type: 'restarted' });
        return this.note(str(obj(params.error).message) ?? 'Retrying');
      case 'thread/tokenUsage/updated': {
        const { last, modelContextWindow } = obj(params.tokenUsage);
        const [used, size] = [num(obj(last).totalTokens), num(modelContextWindow)];
        return used !== undefined && size
          ? this.emit({ type: 'status', status: { context: { used, size } } })
          : undefined;
      }
      case 'account/rateLimits/updated':
        this.fullUntil = fullUntil(obj(params.rateLimits)) ?? this.fullUntil;
        return this.emit({ type: 'limits', limits: limitsIn(obj(params.rateLimits), Date.now()) });
      default: {
        const warning = warningOf(method, params);
        if (warning) this.emit({ type: 'status', status: { warning: oneLine(warning, 400) } });
      }
    }
  }

  private item(item: Json, completed: boolean): void {
    const [id, call] = [str(item.id) ?? '', callOf(item)];
    if (completed) this.awaited.delete(id);
    else if (item.type === 'commandExecution') this.awaited.add(id);
    else if (item.type === 'agentMessage' || item.type === 'reasoning') this.awaited.clear();
    if (call) {
      // The completed item has all the output, and the deltas may not.
      const result = {
        status:
          call.tool === 'edit'
            ? statusOf(item.status)
            : commandStatus(item.status, item.exitCode, item.aggregatedOutput),
        output: str(item.aggregatedOutput),
        exitCode: num(item.exitCode),
      };
      this.emit({ type: 'message', message: { id, callId: id, kind: 'tool', ...call, ...result } });
      if (completed) this.emit({ type: 'progress', callId: id, text: null });
    }
    if (!completed) return;
    if (item.type === 'contextCompaction')
      this.emit({ type: 'message', message: { id, kind: 'compaction', text: COMPACTED } });
    if (item.type === 'userMessage') {
      // A prompt that steers cuts off the message that was streaming.
      this.emit({ type: 'cutOff' });
      this.emit({ type: 'accepted', promptId: str(item.clientId) ?? '', unwritten: true });
    }
    const text =
      item.type === 'agentMessage'
        ? replyText(str(item.text) ?? '')
        : strings(item.summary).join('\n\n') || strings(item.content).join('\n\n');
    if (text && (item.type === 'agentMessage' || item.type === 'reasoning')) {
      this.emit({ type: 'message', message: { id, kind: item.type === 'reasoning' ? 'thinking' : 'assistant', text } });
    }
  }

  private note(note: string | null): void {
    this.retrying = note !== null;
    this.emit({ type: 'status', status: { note } });
  }
}
