// The Chat Completions API, as far as Copilot CLI and OpenCode use it.
import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { type Json, obj, objects, str } from '../../../src/extension/protocol/json.ts';
import { COLOURS, type Script, type Step, unquoted, wordsIn } from './script.ts';

const USAGE = {
  prompt_tokens: 1000,
  completion_tokens: 50,
  total_tokens: 1050,
  prompt_tokens_details: { cached_tokens: 400 },
  completion_tokens_details: { reasoning_tokens: 10 },
};

/** What the person typed, without the context that the CLI adds. */
function typedText({ role, content }: Json): string {
  const texts = typeof content === 'string' ? [content] : objects(content).map(({ text }) => str(text) ?? '');
  const added =
    /<(system.reminder|current_datetime|tagged_files|mode_changed_notice)>[^]*?<\/\1>|^Image file at path .*$/gm;
  return (
    (role === 'user' &&
      texts
        .map((text) =>
          text
            .replace(added, '')
            .replace(/^\s*\[\[PLAN\]\]/, '')
            .trim(),
        )
        .find(Boolean)) ||
    ''
  );
}

function callOf({ verb, rest }: Step, copilot: boolean): [name: string, input: unknown] | undefined {
  const [path = '', second = '', third] = ['write', 'edit', 'read', 'tool'].includes(verb) ? wordsIn(rest) : [];
  const question = { question: 'Which colour?', header: 'Colour', options: COLOURS };
  const calls: Record<string, () => [string, unknown]> = {
    run: () => ['bash', { command: unquoted(rest), description: 'Run it' }],
    read: () => (copilot ? ['view', { path }] : ['read', { filePath: path }]),
    write: () =>
      copilot ? ['create', { path, file_text: `${second}\n` }] : ['write', { filePath: path, content: `${second}\n` }],
    edit: () => [
      'edit',
      copilot ? { path, old_str: second, new_str: third } : { filePath: path, oldString: second, newString: third },
    ],
    question: () =>
      copilot
        ? ['ask_user', { message: question.question, requestedSchema: { properties: { colour: { type: 'string' } } } }]
        : ['question', { questions: [question] }],
    agent: () => [
      'task',
      {
        description: 'Subtask',
        prompt: rest,
        ...(copilot ? { name: 'helper', agent_type: 'general-purpose', mode: 'sync' } : { subagent_type: 'general' }),
      },
    ],
    tool: () => [path.replace(/^mcp__(\w+)\./, copilot ? '$1-' : '$1_'), JSON.parse(rest.slice(path.length) || '{}')],
  };
  return calls[verb === 'ask-run' ? 'run' : verb]?.();
}

export async function answerChat(script: Script, body: Json, response: ServerResponse): Promise<void> {
  const [messages, tools] = [objects(body.messages), objects(body.tools).map((tool) => obj(tool.function).name)];
  const at = messages.findLastIndex(typedText);
  const replies = messages.slice(at).filter(({ role }) => role === 'assistant').length;
  const step = tools.length
    ? script.step(typedText(messages[at] ?? {}), replies, JSON.stringify(body))
    : { verb: 'say', rest: 'Scripted title' };
  if (step.verb === 'error')
    return void response
      .writeHead(Number.parseInt(step.rest, 10), { 'content-type': 'application/json' })
      .end('{"error":{"message":"Scripted failure"}}');
  const copilot = tools.includes('view');
  const [id, call] = [randomUUID(), callOf(step, copilot)];
  if (tools.length)
    script.bills.push({
      agent: copilot ? 'copilot' : 'opencode',
      input: USAGE.prompt_tokens,
      output: USAGE.completion_tokens,
    });
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const send = (delta: Json, reason?: string): boolean => {
    const choices = [{ index: 0, delta, finish_reason: reason ?? null }];
    const chunk = {
      id,
      object: 'chat.completion.chunk',
      created: 1,
      model: body.model,
      choices,
      usage: reason && USAGE,
    };
    return response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  };
  send({ role: 'assistant', reasoning_content: step.thought });
  for await (const content of script.tokens(step)) send({ content });
  if (call)
    send({
      tool_calls: [
        {
          index: 0,
          id: `call_${id.slice(0, 8)}`,
          type: 'function',
          function: { name: call[0], arguments: JSON.stringify(call[1]) },
        },
      ],
    });
  send({}, call ? 'tool_calls' : 'stop');
  response.end('data: [DONE]\n\n');
}
