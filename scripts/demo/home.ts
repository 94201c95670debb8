import { Client } from '../../test/support/client.ts';
import { Sandbox } from '../../test/support/sandbox.ts';
import { until } from '../../test/support/until.ts';
import { HANDBOOK, SHOP } from './project.ts';
import { PROMPTS, scenes } from './scenes.ts';

export const STORAGE = 'data/User/globalStorage/muster.muster';

async function converse(client: Client, agent: string, workdir: string, prompt: string): Promise<void> {
  const page = await client.blank(agent, workdir);
  await page.send(prompt);
  await until(
    async () => {
      if (page.fields.requests.length) await page.choose('Allow');
      return page.session.activity.value === 'idle' && page.messages.at(-1)?.kind === 'assistant';
    },
    () => `the demo's conversation "${prompt}": ${page.fields.problem?.text ?? page.lines.join('\n')}`,
    60_000,
  );
}

/** A throwaway home with two projects, and conversations that the real agents have just had there. */
export async function createDemoHome(runtime?: string): Promise<Sandbox> {
  const sandbox = await Sandbox.create('shop', SHOP);
  try {
    const handbook = sandbox.repository('handbook', HANDBOOK);
    sandbox.script.translate = scenes(sandbox.project, handbook);
    const client = await Client.connect(sandbox, { folders: [sandbox.project, handbook], storage: STORAGE, runtime });
    await converse(client, 'claude', handbook, PROMPTS.release);
    await converse(client, 'codex', sandbox.project, PROMPTS.explain);
    await converse(client, 'claude', sandbox.project, PROMPTS.rounding);
    await client.stopHub();
    return sandbox;
  } catch (error) {
    sandbox.dispose();
    throw error;
  }
}
