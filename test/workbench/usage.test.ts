import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import type { Frame } from 'playwright-core';
import { assertAccessible, useTheme } from '../support/axe.ts';
import { HOSTILE } from '../support/showcase.ts';
import { spendingHistory } from '../support/spending.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('Usage in the workbench', () => {
  const t = useWorkbench((sandbox) => {
    sandbox.subscribe();
    spendingHistory(sandbox, 20);
    const file = new ClaudeFile(sandbox.folder('home/=dear'), undefined, Date.now() - 3_600_000);
    for (let turn = 0; turn < 80; turn++) {
      file.user(turn ? `Step ${turn}.` : `=1+1 ${HOSTILE}`);
      file.paid(`msg_${turn}`, { input_tokens: turn === 30 ? 50_000_000 : 10_000 });
    }
    file.paid('odd', { input_tokens: 5 }, 'home-made');
    file.save(sandbox);
  });
  let page: Frame;
  const names = () => page.locator('tbody th .ellipsis:first-child').allTextContents();
  const group = (verb: string) =>
    t.window
      .view('Needs You')
      .getByRole('treeitem', { name: new RegExp(`^Limit reached, ${verb} .*3 sessions · Claude Code`) });
  const statusBar = () => t.window.page.locator('.statusbar-item[id*="muster"]');

  it('shows a table that sorts, leads to the costliest turn, and exports', async () => {
    await t.window.command('Muster: Show Usage');
    page = await t.window.webview('.choosers');
    await page.getByText('No price is known for home-made. The total leaves that out.').waitFor();
    await page.getByText('Still counting').waitFor({ state: 'detached' });
    assert.match(await page.locator('tbody tr').first().innerText(), /^=dear[^]*\$203\.16\+$/);
    await assertAccessible(page);
    await page.getByRole('button', { name: 'Project', exact: true }).click();
    await eventually(async () =>
      assert.deepEqual(await names(), ['=dear', 'billing', 'docs', 'infra', 'mobile-app', 'shop']),
    );
    await useTheme(t.window, page, 'vscode-dark');
    await assertAccessible(page);

    await page.getByRole('button', { name: /^=dear/ }).press('Enter');
    await eventually(async () => assert.match((await names()).join('|'), /^=1\+1 <img[^|]*$/));
    await page.getByRole('button', { name: 'Export CSV…' }).click();
    await t.window.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
    const file = path.join(t.sandbox.project, 'usage-by-session.csv');
    await until(
      () =>
        fs.existsSync(file) &&
        /,"'=1\+1 <img.*,50790005,0,0,0,0\.0000,203\.160000,home-made/.test(fs.readFileSync(file, 'utf8')),
      'the export',
    );

    await page.locator('tbody tr').click();
    const chat = await t.window.webview('.message.lit');
    await chat.locator('.message.lit', { hasText: 'Step 30.' }).getByLabel('This turn: $200.00').waitFor();
    await chat.locator('.toolbar').getByText('$203.16+').waitFor();
  });

  it('shows a plan in the status bar, and makes one entry of the sessions at its limit', async () => {
    await t.window.showMuster();
    const chat = await t.window.newSession('Claude Code');
    await chat.send('Begin');
    await chat.replied('Echo: Begin');
    await statusBar().getByText('13%').waitFor();
    assert.match(
      (await statusBar().getAttribute('aria-label'))!,
      /Claude Code: 5-hour 13%, resets .*Weekly 5%.*reported just now/,
    );

    t.sandbox.script.plan = { percent: 100, resetsAt: Date.now() + 3_600_000 };
    for (const text of ['/async One', '/async Two', 'Three']) await chat.send(text);
    const entry = group('resets');
    await entry.waitFor();
    await statusBar().getByText('1 needs you').waitFor();
    await chat.frame.getByRole('contentinfo').getByRole('button', { name: 'Continue at Reset' }).waitFor();
    await assertAccessible(chat.frame);
    await t.window.command('Muster: Open Inbox');
    const inbox = await t.window.webview('.overview');
    await inbox.getByRole('textbox', { name: 'Reply' }).fill('Four');
    await t.window.page.keyboard.press('Enter');
    await inbox.getByText('waits in the queue, since the limit has not reset').waitFor();
    await t.window.command('View: Close Editor');
    await entry.hover();
    await entry.getByRole('button', { name: 'Continue at Reset' }).click();
    await group('continues').waitFor();
    await statusBar().getByText('100%').waitFor();

    t.sandbox.script.plan = { percent: 2 };
    await chat.button('Do Not Continue').click();
    await chat.button('Try Now').click();
    await chat.replied('Echo: Three');
  });
});
