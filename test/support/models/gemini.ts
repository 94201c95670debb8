// The Gemini API, as far as Gemini CLI uses it.
import type { ServerResponse } from 'node:http';
import { type Json, objects, str } from '../../../src/extension/protocol/json.ts';
import { type Script, type Step, wordsIn } from './script.ts';

function callOf({ verb, rest }: Step): Json | undefined {
  const [first = '', second, third] = wordsIn(rest);
  const calls: Record<string, () => Json> = {
    run: () => ({ name: 'run_shell_command', args: { command: rest } }),
    'ask-run': () => ({ name: 'run_shell_command', args: { command: rest } }),
    write: () => ({ name: 'write_file', args: { file_path: first, content: second } }),
    edit: () => ({
      name: 'replace',
      args: { file_path: first, old_string: second, new_string: third, instruction: 'Edit' },
    }),
    read: () => ({ name: 'read_file', args: { file_path: first } }),
    tool: () => ({ name: first.replace(/^mcp__(\w+)\./, 'mcp_$1_'), args: JSON.parse(rest.slice(first.length)) }),
  };
  return calls[verb]?.();
}

export const geminiChunk = (parts: Json[], done: boolean): string =>
  JSON.stringify({
    candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: done ? 'STOP' : undefined }],
    usageMetadata: done ? { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 } : undefined,
  });

export async function answerGemini(script: Script, body: Json, response: ServerResponse): Promise<void> {
  const contents = objects(body.contents);
  const textOf = ({ role, parts }: Json): string | undefined =>
    role === 'user' ? str(objects(parts).findLast(({ inlineData }) => !inlineData)?.text) : undefined;
  const index = contents.findLastIndex(textOf);
  const step = script.step(
    textOf(contents[index]!)!.trim(),
    contents.slice(index).filter(({ role }) => role === 'model').length,
    JSON.stringify(body),
  );
  if (step.verb === 'error')
    return void response
      .writeHead(Number.parseInt(step.rest, 10), { 'content-type': 'application/json' })
      .end('{"error":{"code":400,"message":"Scripted failure"}}');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const send = (part: Json, done = false): boolean => response.write(`data: ${geminiChunk([part], done)}\n\n`);
  if (step.thought) send({ thought: true, text: `**Thinking** ${step.thought}` });
  for await (const text of script.tokens(step)) send({ text });
  const functionCall = callOf(step);
  script.bills.push({ agent: 'gemini', input: 100, output: 20 });
  send(functionCall ? { functionCall } : { text: '' }, true);
  response.end();
}
