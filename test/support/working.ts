// Turns in which the agent is allowed all that it asks.
import type { Page } from './client.ts';

/** Allows whatever the agent asks, until its transcript ends with `last`. */
export async function allowUntil(page: Page, last: string) {
  await page.until(async () => {
    if (page.fields.requests.length)
      await page.act('answer', {
        requestId: page.fields.requests[0].id,
        answer: { choice: page.fields.requests[0].choices.find(({ allows }) => allows).id },
      });
    return page.lines.at(-1) === `assistant: ${last}`;
  });
}

/** Runs a turn, and returns its id. */
export async function work(page: Page, steps: string) {
  const before = page.messages.at(-1)?.id;
  await page.send(steps);
  await page.until(() => page.messages.at(-1)?.id !== before);
  await allowUntil(page, 'Done.');
  await page.settles();
  return (await page.client.hub.turns(page.key)).at(-1).id;
}
