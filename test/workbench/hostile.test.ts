import assert from 'node:assert/strict';
import { withBeads } from '../support/beads.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

const TEXT = '[a](command:muster.openMap) $(bug) <img src=x>';
const ACTIVE = 'a[href*="command"], a[data-href*="command"], img, .codicon-bug';

describe('Hostile text', () => {
  const t = useWorkbench((sandbox) => {
    const file = new ClaudeFile(sandbox.project).turn(TEXT);
    sandbox.write(`home/${file.relativePath}`, `damaged\n${file.text}`);
    sandbox.trustInAgents(sandbox.project);
    withBeads(sandbox, [{ id: 'p-1', title: `Bead ${TEXT}`, labels: ['human'] }]);
  });
  /** The place shows the text, and nothing that it could have made. */
  const staysText = async (selector: string, inside = t.window.page.locator('body'), timeout?: number) => {
    const place = inside
      .locator(selector)
      .filter({ hasText: /command:muster/ })
      .first();
    await place.waitFor({ timeout });
    assert.equal(await place.locator(ACTIVE).count(), 0, selector);
  };
  let chat: Conversation;

  it('stays text in rows, tooltips, pickers, tabs, markers and comment threads', async () => {
    await t.window.showMuster();
    await staysText('.sidebar .monaco-list-row');
    // A tree that redraws drops its tooltip, shown or not.
    await eventually(async () => {
      await t.window.page.mouse.move(700, 400);
      await t.window.row(TEXT).hover();
      await staysText('.monaco-hover', undefined, 3000);
    });
    await t.window.command('Muster: Open Session');
    await staysText('.quick-input-list .monaco-list-row');
    await t.window.page.keyboard.press('Enter');
    chat = await t.window.conversation(TEXT);
    await staysText('.tabs-container .tab');
    await chat.frame.getByText('1 record of the transcript could not be read').waitFor();
    await chat.send(`/marker decision ${TEXT}`);
    await staysText('.chip', chat.frame.locator('body'));

    const body = `${TEXT} ![b](http://127.0.0.1:9/b.png) \`command:muster\``;
    await chat.send(`@tool mcp__muster__review_comment ${JSON.stringify({ path: 'README.md', line: 1, body })}`);
    await chat.frame.getByRole('button', { name: 'README.md:1', exact: true }).click();
    await staysText('.review-widget .comment-body');
    await t.window.command('View: Close Editor');
  });

  it('stays text in notifications and in the name of a terminal', async () => {
    await t.window.row(`Bead ${TEXT}`, 'Needs You').click();
    await staysText('.notification-list-item-message');
    await t.window.menu(t.window.row(TEXT), 'Continue in Terminal');
    await staysText('.part.panel .single-terminal-tab');
  });
});
