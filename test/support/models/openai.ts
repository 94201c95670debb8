// The Responses API, as far as Codex uses it.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { type Json, obj, objects, str } from '../../../src/extension/protocol/json.ts';
import { AT_LIMIT, COLOURS, PICTURE, type Script, type Step, unquoted, wordsIn } from './script.ts';

const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll('-', '')}`;
const typedText = ({ role, content }: Json): string =>
  (role === 'user' &&
    objects(content)
      .map(({ text }) => str(text) ?? '')
      .findLast((text) => text && !/^(<\/?[a-z_]+[ >]|# AGENTS)/.test(text))) ||
  '';

const signed = (sign: string, text: string): string => text.replace(/^/gm, sign);
const patch = (body: string): [string, unknown] => [
  'exec_command',
  { cmd: `apply_patch <<'EOF'\n*** Begin Patch\n${body}\n*** End Patch\nEOF` },
];

function callOf({ verb, rest }: Step): [name: string, input: unknown] | undefined {
  const [first = '', second = '', third = ''] = ['write', 'edit', 'read'].includes(verb) ? wordsIn(rest) : [];
  switch (verb) {
    case 'run':
      return ['exec_command', { cmd: unquoted(rest) }];
    case 'ask-run':
      return [
        'exec_command',
        {
          cmd: unquoted(rest),
          sandbox_permissions: 'require_escalated',
          justification: 'This needs to run outside the sandbox.',
        },
      ];
    case 'read':
      return ['exec_command', { cmd: `cat ${first}` }];
    case 'write':
      return patch(`*** Add File: ${first}\n${signed('+', second)}`);
    case 'edit':
      return patch(`*** Update File: ${first}\n@@\n${signed('-', second)}\n${signed('+', third)}`);
    case 'question':
      return [
        'message_user.request_user_input',
        { questions: [{ id: 'colour', header: 'Colour', question: 'Which colour?', options: COLOURS }] },
      ];
    case 'ask-later':
      return ['request_user_input_async', { questions: [{ title: 'Which colour?', options: ['Red', 'Blue'] }] }];
    case 'agent':
      return ['multi_agent_v1.spawn_agent', { message: rest }];
    case 'tool':
      return [rest.split(' ')[0]!, JSON.parse(rest.replace(/^\S+/, '') || '{}')];
    default:
      return undefined;
  }
}

export async function answerOpenAi(script: Script, body: Json, response: ServerResponse): Promise<void> {
  const input = objects(body.input);
  const at = input.findLastIndex(typedText);
  const step =
    script.plan.percent >= 100
      ? AT_LIMIT
      : script.step(
          typedText(input[at] ?? {}).trim(),
          input.slice(at).filter(({ type }) => str(type)?.endsWith('_output')).length,
          JSON.stringify(body),
        );
  const { resetsAt, plan } = script;
  const limits = {
    'x-codex-primary-used-percent': String(plan.percent),
    'x-codex-primary-window-minutes': '300',
    'x-codex-primary-reset-at': String(resetsAt),
  };
  if (step.verb === 'error') {
    const status = Number.parseInt(step.rest, 10);
    const error = {
      type: step === AT_LIMIT ? 'usage_limit_reached' : 'scripted_error',
      message: `Scripted ${status}`,
      resets_at: resetsAt,
    };
    return void response
      .writeHead(status, { 'content-type': 'application/json', ...(step === AT_LIMIT && limits) })
      .end(JSON.stringify({ error }));
  }
  response.writeHead(200, { 'content-type': 'text/event-stream', ...limits });
  const send = (type: string, data: object): void =>
    void response.write(`event: response.${type}\ndata: ${JSON.stringify({ type: `response.${type}`, ...data })}\n\n`);
  const id = newId('resp');
  send('created', { response: { id } });
  // The API gives a summary of its reasoning only when asked for one.
  if (step.thought && obj(body.reasoning).summary) {
    const item = { type: 'reasoning', id: newId('rs'), summary: [] };
    send('output_item.added', { item });
    send('reasoning_summary_text.delta', { item_id: item.id, summary_index: 0, delta: step.thought });
    send('output_item.done', { item: { ...item, summary: [{ type: 'summary_text', text: step.thought }] } });
  }
  const item = { type: 'message', id: newId('msg'), role: 'assistant', content: [] };
  let text = '';
  for await (const delta of script.tokens(step)) {
    if (!text) send('output_item.added', { item });
    text += delta;
    send('output_text.delta', { item_id: item.id, delta });
  }
  if (step.verb === 'drop') return void response.end();
  if (text) send('output_item.done', { item: { ...item, content: [{ type: 'output_text', text }] } });
  if (step.verb === 'script')
    send('output_item.done', {
      item: { type: 'custom_tool_call', call_id: newId('call'), name: 'exec', input: step.rest },
    });
  if (step.verb === 'picture') {
    const picture = { type: 'image_generation_call', id: newId('ig'), status: 'completed' };
    send('output_item.added', { item: { ...picture, status: 'in_progress', result: '' } });
    send('output_item.done', { item: { ...picture, revised_prompt: step.rest, result: PICTURE } });
  }
  const call = callOf(step);
  if (call) {
    const [name, namespace] = call[0].split('.').toReversed();
    send('output_item.done', {
      item: {
        type: 'function_call',
        id: newId('fc'),
        call_id: newId('call'),
        name,
        namespace,
        arguments: JSON.stringify(call[1]),
      },
    });
  }
  script.bills.push({ agent: 'codex', input: 12_000, output: 20 });
  send('completed', { response: { id, usage: { input_tokens: 12_000, output_tokens: 20, total_tokens: 12_020 } } });
  response.end();
}
