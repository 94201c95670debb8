// Muster's tools as a real agent calls them: from the model's call, or a task's last word, to the model's next request.
import { setTimeout as sleep } from 'node:timers/promises';
import { calling, delegating } from '../../test/support/delegating.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import type { History } from './generate.ts';
import { connect, indexed, longestStall } from './hub.ts';
import { bound, median, p95, repeated, timed } from './measure.ts';
import { boundStall } from './stalls.ts';

const ROUNDS = 20;

export async function measureDelegation(sandbox: Sandbox, { long, words }: History): Promise<void> {
  const client = await connect(sandbox);
  await indexed(client);
  await longestStall(client);
  const { script } = sandbox;
  let asked: number[] = [];
  script.before = () => asked.push(performance.now());
  const ends = await repeated(ROUNDS, async (index) => {
    const page = await client.blank(index % 2 ? 'claude' : 'codex');
    const prompt = `@ask-run echo ${index} > task.txt\n@gate task${index}`;
    await page.send(
      `${delegating({ prompt, agent: index % 2 ? 'codex' : 'claude' })}\n${calling('wait_for_sessions')}`,
    );
    await page.choose('Allow');
    const task = await client.open((await page.until(() => page.fields.cards[0]?.target)).key);
    await task.choose('Allow');
    await task.until(() => task.lines.at(-1) === 'assistant: Holding.' && page.session.awaits);
    await sleep(500);
    asked = [];
    const began = performance.now();
    script.gate(`task${index}`).end();
    await page.settles();
    await Promise.all([page.act('stop'), task.act('stop')]);
    return asked[0]! - began;
  });
  bound("A task's last word to its parent's model, p95", p95(ends), 'ms', 200);

  // Each page goes to a new session, since the agent's own time grows with its conversation.
  const { key: targetKey } = await client.row(long.id);
  const pages = await repeated(ROUNDS, async (index) => {
    const reader = await client.blank('codex');
    const steps = [{ id: 'none' }, { id: 'none' }, { id: long.id, cursor: String(index * 4999) }];
    const token = await reader.act('mention', { targetKey });
    asked = [];
    await reader.turn([...steps.map((input) => calling('read_session', input)), token].join('\n'));
    return [asked[3]! - asked[2]!, asked[2]! - asked[1]!] as const;
  });
  const bare = median(pages.map(([, refused]) => refused));
  bound('A page of `read_session` from 100,000 messages, p95', p95(pages.map(([read]) => read - bare)), 'ms', 50);
  const page = await client.blank('codex');
  const completions = await repeated(ROUNDS, (index) =>
    timed(() => page.act('completeMention', { query: words[index * 50]!.slice(0, index % 4) })),
  );
  bound('Sessions after `@`, p95', p95(completions), 'ms', 50);
  boundStall("Hub's longest stall, while delegating", await longestStall(client));
  script.before = () => {};
  await client.stopHub();
}
