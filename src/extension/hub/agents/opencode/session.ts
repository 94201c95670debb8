import { coalesced } from '../../../protocol/async.ts';
import { type Json, num, obj, objects, str } from '../../../protocol/json.ts';
import { oneLine } from '../../../protocol/text.ts';
import { logError } from '../../base/log.ts';
import { Follower } from '../acp/follower.ts';
import type { Live, Recorder } from '../acp/identity.ts';
import { AcpSession, type Additions } from '../acp/session.ts';
import { isMusterTool } from '../acp/tools.ts';
import type { Launch, ToolProgram } from '../contract.ts';
import { Api } from './api.ts';
import { Conversation } from './conversation.ts';
import { OpenCodeDatabase } from './database.ts';
import { databaseOf, strictPlanning } from './environment.ts';
import { EventTail } from './eventTail.ts';
import { approvalOf, type Asking, questionOf } from './requests.ts';

export function checkedId(id: string): string {
  if (!/^ses_\w+$/.test(id)) throw new Error(`"${id}" is not the id of a session that can be resumed.`);
  return id;
}

export class OpenCodeSession extends AcpSession {
  private api!: Api;
  private readonly tail = new EventTail();
  /** Withdraws each request that came through the API, by OpenCode's id of it. */
  private readonly asked = new Map<string, AbortController>();

  protected override async additions(): Promise<Additions> {
    this.api = await Api.prepare(this.launch.workdir);
    const { args, env } = this.api.additions;
    return { args, env: { OPENCODE_ENABLE_QUESTION_TOOL: '1', ...strictPlanning(this.launch.env), ...env } };
  }

  /** A conversation is resumed without a replay, since its history is read from the database. */
  protected override async opening(server: ToolProgram): Promise<[method: string, params: Json]> {
    const { resume, fork } = this.launch;
    await this.api.listen((event) => this.takeEvent(event), this.connection.process.ended);
    const [method, params] = await super.opening(server);
    const sessionId = fork ? await this.fork(fork) : resume;
    return sessionId ? ['session/resume', { ...params, sessionId: checkedId(sessionId) }] : [method, params];
  }

  /** Over ACP nothing says when the abort is done, and one that is late would stop the next prompt. */
  protected override async cancel(): Promise<void> {
    await this.api.call(`/session/${this.id}/abort`, {});
  }

  protected override recorderOf(live: Live): Recorder {
    return new Follower(this.tail, live, { recordsEnds: true });
  }

  /** ACP's own fork copies the whole conversation. The API's stops before a message. */
  private async fork({ id, messageId }: NonNullable<Launch['fork']>): Promise<string> {
    const db = new OpenCodeDatabase(databaseOf(this.launch.env));
    try {
      const messageID = new Conversation(db, id).promptAfter(messageId);
      return String(obj(await this.api.call(`/session/${checkedId(id)}/fork`, { messageID })).id);
    } finally {
      db.close();
    }
  }

  private takeEvent({ type, properties }: Json): void {
    if (/^(permission|question|server\.connected)/.test(String(type))) this.findRequests().catch(() => {});
    else if (type === 'session.status' && obj(properties).sessionID === this.id)
      this.takeStatus(obj(obj(properties).status));
    else if (/^message\.(part\.)?updated$/.test(String(type)) && obj(properties).sessionID === this.id)
      this.tail.take(obj(properties));
  }

  private takeStatus({ type, attempt, message }: Json): void {
    const note = type === 'retry' ? `Retrying, attempt ${num(attempt)}: ${oneLine(str(message) ?? '', 200)}` : null;
    this.emit({ type: 'status', status: { note } });
  }

  /** It fails only as the process ends. */
  private readonly findRequests = coalesced(async () => {
    const [approvals = [], questions = []] = await Promise.all(
      ['/permission', '/question'].map((route) => this.api.call(route).then(objects)),
    );
    const all = [...approvals.filter(({ sessionID }) => sessionID !== this.id), ...questions];
    for (const [id, withdrawal] of this.asked)
      if (!all.some((asked) => asked.id === id) && this.asked.delete(id)) withdrawal.abort();
    for (const asked of all.filter(({ id }) => !this.asked.has(String(id)))) {
      const withdrawal = new AbortController();
      this.asked.set(String(asked.id), withdrawal);
      const asking = questions.includes(asked) ? questionOf(asked) : approvalOf(asked);
      this.put(asked, asking, withdrawal.signal).catch(
        (error: unknown) => withdrawal.signal.aborted || logError(error),
      );
    }
  });

  private async put({ sessionID, permission }: Json, { request, reply }: Asking, signal: AbortSignal): Promise<void> {
    const subagent = sessionID === this.id ? undefined : obj(await this.api.call(`/session/${String(sessionID)}`));
    const answer = isMusterTool({ title: permission }, this.launch.tools)
      ? { choice: 'once' }
      : await this.ask({ ...request, from: str(subagent?.title) }, signal);
    if (answer) await this.api.call(...reply(answer));
  }
}
