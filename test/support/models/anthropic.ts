// The Messages API, as far as Claude Code uses it.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { type Json, obj, objects, str } from '../../../src/extension/protocol/json.ts';
import { AT_LIMIT, COLOURS, type Script, type Step, unquoted, wordsIn } from './script.ts';

const ERRORS: Record<string, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};
const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll('-', '')}`;

/** What the person typed, without the context that the CLI adds. */
function typedText({ role, content }: Json): string {
  const texts = typeof content === 'string' ? [content] : objects(content).map(({ text }) => str(text) ?? '');
  const own = texts.map((text) => text.replace(/<system-reminder>[^]*?<\/system-reminder>/g, '').trim());
  return (role === 'user' && own.findLast((text) => text && !text.startsWith('[Image'))) || '';
}

function stepFor(script: Script, body: Json): Step {
  const messages = objects(body.messages);
  const at = messages.findLastIndex(typedText);
  const prompt = typedText(messages[at] ?? {});
  if (/create a detailed summary of/i.test(prompt)) return { verb: 'say', rest: '<summary>A summary.</summary>' };
  if (obj(obj(obj(obj(body.output_config).format).schema).properties).title)
    return { verb: 'say', rest: '{"title":"Scripted title"}' };
  if (!objects(body.tools).length) return { verb: 'say', rest: 'ok' };
  return script.step(
    prompt,
    messages.slice(at).filter(({ role }) => role === 'assistant').length,
    JSON.stringify(body),
  );
}

function callsOf({ verb, rest }: Step): [name: string, input: unknown][] {
  const [first = '', second = '', third = ''] = ['write', 'edit', 'read'].includes(verb) ? wordsIn(rest) : [];
  switch (verb) {
    case 'run':
    case 'ask-run':
      return [['Bash', { command: unquoted(rest) }]];
    case 'read':
      return [['Read', { file_path: first }]];
    case 'write':
      return [['Write', { file_path: first, content: `${second}\n` }]];
    case 'edit':
      return [['Edit', { file_path: first, old_string: second, new_string: third }]];
    case 'question':
      return [
        [
          'AskUserQuestion',
          { questions: [{ question: 'Which colour?', header: 'Colour', multiSelect: false, options: COLOURS }] },
        ],
      ];
    case 'agent':
      return [
        ['Agent', { description: 'Subtask', subagent_type: 'general-purpose', prompt: rest, run_in_background: false }],
      ];
    case 'tool':
      return [[rest.split(' ')[0]!.replace(/^(mcp__\w+)\./, '$1__'), JSON.parse(rest.replace(/^\S+/, '') || '{}')]];
    case 'tools':
      return JSON.parse(rest) as [string, unknown][];
    default:
      return [];
  }
}

/** Claude Code heeds these only with a subscription. */
function planHeaders({ plan: { percent, weekPercent = 5 }, resetsAt }: Script): Map<string, string> {
  const status = percent < 100 ? 'allowed' : 'rejected';
  const fields = {
    status,
    reset: resetsAt,
    'representative-claim': 'five_hour',
    '5h-status': status,
    '5h-utilization': percent / 100,
    '5h-reset': resetsAt,
    '7d-status': 'allowed',
    '7d-utilization': weekPercent / 100,
    '7d-reset': resetsAt + 3 * 86_400,
  };
  return new Map(Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]));
}

export async function answerAnthropic(script: Script, body: Json, response: ServerResponse): Promise<void> {
  if (response.req.headers.authorization) response.setHeaders(planHeaders(script));
  const step = response.req.headers.authorization && script.plan.percent >= 100 ? AT_LIMIT : stepFor(script, body);
  const json = (status: number, value: unknown): void =>
    void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
  if (step.verb === 'error') {
    const status = Number.parseInt(step.rest, 10);
    return json(status, {
      type: 'error',
      error: { type: ERRORS[status] ?? 'api_error', message: `Scripted ${status}` },
    });
  }
  const usage = { input_tokens: Math.ceil(JSON.stringify(body).length / 4), output_tokens: 20 };
  script.bills.push({ agent: 'claude', input: usage.input_tokens, output: usage.output_tokens });
  const message = {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model: body.model,
    content: [],
    stop_reason: null,
    usage,
  };
  if (!body.stream) {
    let text = '';
    for await (const token of script.tokens(step)) text += token;
    return json(200, { ...message, content: [{ type: 'text', text }], stop_reason: 'end_turn' });
  }

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const send = (type: string, data: object = {}): void =>
    void response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  let index = -1;
  const open = (block: object): void => send('content_block_start', { index: ++index, content_block: block });
  const add = (delta: object): void => send('content_block_delta', { index, delta });
  const close = (): void => send('content_block_stop', { index });
  send('message_start', { message });
  if (step.thought) {
    open({ type: 'thinking', thinking: '', signature: '' });
    add({ type: 'thinking_delta', thinking: step.thought });
    add({ type: 'signature_delta', signature: 'c2NyaXB0' });
    close();
  }
  let speaking = false;
  for await (const text of script.tokens(step)) {
    if (!speaking) open({ type: 'text', text: '' });
    speaking = true;
    add({ type: 'text_delta', text });
  }
  if (step.verb === 'drop') return void response.write('', () => response.destroy());
  if (speaking) close();
  const calls = callsOf(step);
  for (const [name, input] of calls) {
    open({ type: 'tool_use', id: newId('toolu'), name, input: {} });
    add({ type: 'input_json_delta', partial_json: JSON.stringify(input) });
    close();
  }
  send('message_delta', {
    delta: { stop_reason: calls.length || step.verb === 'garble' ? 'tool_use' : 'end_turn', stop_sequence: null },
    usage: { output_tokens: 20 },
  });
  send('message_stop');
  response.end();
}
