// The least that ACP asks of an agent. Given a folder, it can also load sessions, which it keeps there.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { agent, ndJsonStream } from '@agentclientprotocol/sdk';

const [folder] = process.argv.slice(2);
const say = (client, sessionId, sessionUpdate, text) =>
  client.notify('session/update', { sessionId, update: { sessionUpdate, content: { type: 'text', text } } });

console.log('Welcome to a banner that is not JSON');
agent({ name: 'minimal' })
  .onRequest('initialize', () => ({ protocolVersion: 1, agentCapabilities: { loadSession: !!folder } }))
  .onRequest('session/new', () => ({ sessionId: `odd/${randomUUID()}` }))
  .onRequest('session/load', async ({ params: { sessionId }, client }) => {
    for (const text of fs.readFileSync(`${folder}/prompts`, 'utf8').split('\n').filter(Boolean)) {
      await say(client, sessionId, 'user_message_chunk', text);
      await say(client, sessionId, 'agent_message_chunk', `Echo: ${text}`);
    }
    return {};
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
      await say(client, sessionId, 'agent_message_chunk', 'Echo: ');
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
