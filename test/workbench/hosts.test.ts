import assert from 'node:assert/strict';
import fs from 'node:fs';
import { startServer } from '../support/sshd.ts';
import { Terminal } from '../support/terminal.ts';
import { until } from '../support/until.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('A server, in the workbench', () => {
  let [server, there] = [];
  const t = useWorkbench(async (sandbox) => {
    sandbox.trustInAgents(sandbox.project);
    server = await startServer(sandbox);
    there = await Terminal.start(sandbox, 'claude');
    Object.assign(sandbox.env, server.env);
    sandbox.write('home/.ssh/config', 'Include more/*\nHost *.example !not\n');
    sandbox.write('home/.ssh/more/work', 'host=box "locked" # two\r\n');
  });
  after(() => server.relay.close());

  it('is added from the SSH configuration, once it answers', async () => {
    await there.type('@tell Feeding the axolotl ;; @ask-run touch fed');
    await t.window.showMuster();
    await t.window.command('Muster: Add Host');
    await t.window.pick(/A host from/, 'locked');
    await t.window.page.getByText('locked refused your key').first().waitFor();
    await t.window.command('Muster: Add Host');
    await t.window.pick(/A host from/, 'box');
    await t.window.page.locator('.statusbar').getByText('1 needs you').waitFor();
  });

  it("has its request answered from the inbox's Return, and its words found by search", async () => {
    await t.window.command('Muster: Open Inbox');
    const page = await t.window.webview('.overview');
    await page
      .locator('.detail:not(.new)')
      .getByRole('button', { name: /Return/ })
      .click();
    await t.window.page.locator('.xterm-helper-textarea:focus').waitFor({ state: 'attached' });
    await until(() => /muster-view.*\/\d+/.test(there.tmux('list-clients', '-F', '#{session_name} #{@muster}')));
    await t.window.page.keyboard.press('Enter');
    await until(() => fs.existsSync(`${t.sandbox.project}/fed`));
    await t.window.command('Muster: Search All Conversations');
    await t.window.page.getByPlaceholder('Words, "a phrase"').fill('touch fed');
    const hit = t.window.page
      .locator('.quick-input-list .monaco-list-row')
      .filter({ has: t.window.page.locator('.codicon-tools') });
    assert.match(await hit.first().innerText(), /Claude Code · box/);
  });

  it('has its sessions named on the usage page, once it is included', async () => {
    await t.window.command('Muster: Show Usage');
    const page = await t.window.webview('.choosers');
    await page.getByRole('button', { name: 'Include box' }).click();
    await page.locator('tbody tr').getByRole('button').first().click();
    await page.locator('tbody tr').getByText('Scripted title').waitFor();
  });
});
