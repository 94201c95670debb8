import type { Page } from './client.ts';

/** The step of a scripted model that calls one of Muster's tools. */
export const calling = (tool: string, input: object = {}): string =>
  `@tool mcp__muster.${tool} ${JSON.stringify(input)}`;

export const delegating = (...tasks: object[]): string => calling('delegate', { tasks });

/** Has the agent make one call, answers its request if there is a `choice`, and returns what the agent got. */
export async function resultOf(page: Page, step: string, choice?: string, more = {}): Promise<string> {
  const before = page.messages.at(-1)?.id;
  await page.send(step);
  if (choice) await page.choose(choice, more);
  await page.until(() => page.messages.at(-1)?.id !== before);
  await page.settles();
  return lastOutput(page);
}

export async function lastOutput(page: Page): Promise<string> {
  const { id } = page.messages.findLast(({ kind }) => kind === 'tool')!;
  const message = await page.act('message', { id });
  return (message.kind === 'tool' && message.output) || '';
}
