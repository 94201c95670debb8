import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { obj } from '../../../src/extension/protocol/json.ts';
import { answerAnthropic } from './anthropic.ts';
import { answerChat } from './chat.ts';
import { answerGemini, geminiChunk } from './gemini.ts';
import { answerOpenAi } from './openai.ts';
import { Script } from './script.ts';

export interface Models {
  url: string;
  script: Script;
  close(): void;
}

/** Every provider's API on one loopback port. */
export async function startModels(): Promise<Models> {
  const script = new Script();
  const server = createServer(async (request, response) => {
    try {
      const route = request.url?.split('?')[0] ?? '';
      const body = request.method === 'POST' ? obj(await json(request)) : {};
      if (route === '/v1/messages') await answerAnthropic(script, body, response);
      else if (route === '/v1/responses') await answerOpenAi(script, body, response);
      else if (route === '/v1/chat/completions') await answerChat(script, body, response);
      else if (route.endsWith(':streamGenerateContent')) await answerGemini(script, body, response);
      else if (route.endsWith(':generateContent'))
        response.writeHead(200, { 'content-type': 'application/json' }).end(geminiChunk([{ text: '{}' }], true));
      else if (route.endsWith('count_tokens'))
        response.writeHead(200, { 'content-type': 'application/json' }).end('{"input_tokens":100}');
      else response.writeHead(404).end();
    } catch (error) {
      if (!response.headersSent) response.writeHead(400);
      response.end(String(error));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    script,
    close: () => server.close().closeAllConnections(),
  };
}
