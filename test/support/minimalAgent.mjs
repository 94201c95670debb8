// The least that ACP asks of an agent. Given a folder, it can also load sessions, which it keeps there, or only resume them.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream } from '@agentclientprotocol/sdk';

const [folder, onlyResumes] = process.argv.slice(2);
const agentCapabilities = onlyResumes ? { sessionCapabilities: { resume: {} } } : { loadSession: !!folder };
const say = (client, sessionId, sessionUpdate, text) =>
  client.notify('session/update', { sessionId, update: { sessionUpdate, content: { type: 'text', text } } });

const select = (id, category, ...values) => ({
  id,
  name: id,
  category,
  type: 'select',
  currentValue: values[0],
  options: values.map((value) => ({ value, name: value })),
});
/** Only the first model has an effort. */
const optionsOf = (model) =>
  model === 'plain'
    ? [select('model', 'model', 'plain', 'thinker')]
    : [select('model', 'model', 'thinker', 'plain'), select('effort', 'thought_level', 'low', 'high')];

const cancelled = Promise.withResolvers();
if (folder) fs.writeFileSync(`${folder}/pid`, String(process.pid));

console.log('Welcome to a banner that is not JSON');
agent({ name: 'minimal' })
  .onRequest('initialize', () => ({ protocolVersion: 1, agentCapabilities }))
  .onNotification('session/cancel', () => cancelled.resolve({ stopReason: 'cancelled' }))
  .onRequest('session/resume', () => ({}))
  .onRequest('session/new', () => ({ sessionId: `odd/${randomUUID()}`, configOptions: folder && optionsOf('thinker') }))
  .onRequest('session/set_config_option', ({ params }) => ({ configOptions: optionsOf(params.value) }))
  .onRequest('session/load', async ({ params: { sessionId }, client }) => {
    for (const text of fs.readFileSync(`${folder}/prompts`, 'utf8').split('\n').filter(Boolean)) {
      await say(client, sessionId, 'user_message_chunk', text);
      await say(client, sessionId, 'agent_message_chunk', `Echo: ${text}`);
    }
    return { configOptions: optionsOf('plain') };
  })
  .onRequest(
    'session/prompt',
    async ({
      params: {
        sessionId,
        prompt: [{ text }],
      },
      client,
    }) => {
      if (text === 'withdraw') {
        const options = [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' }];
        const request = { sessionId, toolCall: { toolCallId: 'call' }, options };
        await client
          .request('session/request_permission', request, { cancellationSignal: AbortSignal.timeout(500) })
          .catch(() => {});
        await client.notify('session/update', {
          sessionId,
          update: { sessionUpdate: 'tool_call_update', toolCallId: 'call', status: 'completed' },
        });
      }
      await say(client, sessionId, 'agent_message_chunk', 'Echo: ');
      if (text === 'hold') return cancelled.promise;
      if (text === 'crash') process.exit(3);
      if (text === 'garbage')
        process.stdout.write(
          '{"half":\n[1]\n\u0000\n{"jsonrpc":"2.0","method":"session/update","params":7}\n{"jsonrpc":"2.0","id":999}\n',
        );
      await say(client, sessionId, 'agent_message_chunk', text);
      if (folder) fs.appendFileSync(`${folder}/prompts`, `${text}\n`);
      return { stopReason: 'end_turn' };
    },
  )
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
