import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Terminal } from '../support/terminal.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('Needs You, and the way back', () => {
  const t = useWorkbench(
    (sandbox) => {
      sandbox.trustInAgents(sandbox.project);
      // As if an agent had launched the editor.
      sandbox.env.CLAUDE_CODE_CHILD_SESSION = '1';
      for (const title of ['Twin', 'Twin', '$(bug) [x](command:a)'])
        new ClaudeFile(sandbox.project).turn(title).save(sandbox);
      sandbox.script.translate = (prompt) =>
        ({ 'Wants to write': '@ask-run touch answered', 'Wants more': '@ask-run touch more' })[prompt] ?? prompt;
    },
    { settings: { 'window.dialogStyle': 'custom' } },
  );
  before(() => void delete t.sandbox.env.CLAUDE_CODE_CHILD_SESSION);
  const terminal = () => t.window.page.locator('.terminal-wrapper.active .xterm-rows');
  const status = () => t.window.page.locator('.statusbar').getByText(/needs? you/);

  it('tells duplicate titles apart, keeps titles as text, filters, and archives several at once', async () => {
    await t.window.showMuster();
    await eventually(async () =>
      assert.equal(
        (await t.window.row('Twin').allTextContents()).filter((text) => /Jan 5, \d\d:\d\d:\d\d/.test(text)).length,
        2,
      ),
    );
    await t.window.row('$(bug) [x](command:a)').waitFor();
    await t.window.row('Twin').first().click();
    await t.window.conversation('Twin');
    await t.window
      .row('Twin')
      .last()
      .click({ modifiers: ['Control'] });
    await t.window.menu(t.window.row('Twin').last(), 'Archive');
    await t.window.row('Twin').first().waitFor({ state: 'detached' });
    await t.window.command('Muster: Filter Sessions…');
    await t.window.page.getByPlaceholder('Words from a title').fill('twin');
    await t.window.row('Twin').nth(1).waitFor();
    await t.window.page.keyboard.press('Enter');
    await t.window.command('Muster: Clear Filter');
  });

  it('counts a wait, notifies of it, and answers it from the view', async () => {
    const chat = await t.window.newSession('Codex');
    await chat.send('@gate first');
    await chat.send('Wants to write');
    await chat.send('/rename Asking');
    await t.window.tab('Twin').click();
    await t.window.conversation('Twin');
    t.sandbox.script.gate('first').end();
    await t.window.row('Asking', 'Needs You').getByText('Approval · Asking').waitFor();
    assert.equal((await status().textContent())!.trim(), '1 needs you');
    await t.window.page.locator('.notification-toast').getByText('Needs approval: Asking').waitFor();
    await t.window.page.locator('.activitybar .badge-content').getByText('1').first().waitFor();

    await t.window.row('Asking', 'Needs You').hover();
    await t.window.row('Asking', 'Needs You').getByRole('button', { name: 'Answer Request…' }).click();
    const dialog = t.window.page.locator('.monaco-dialog-box');
    await dialog.getByText('touch answered').first().waitFor();
    await dialog.getByRole('button', { name: 'Allow', exact: true }).click();
    await t.window.row('Asking', 'Needs You').getByText('Finished').waitFor();
    await status().waitFor({ state: 'hidden' });
    assert.ok(fs.existsSync(path.join(t.sandbox.project, 'answered')));
    await t.window.page.keyboard.press('Control+Alt+j');
    await t.window.conversation('Asking');
    await t.window.row('Asking', 'Needs You').waitFor({ state: 'detached' });
  });

  it('offers the terminal for a command that needs one, sees it wait there, and returns to it from another window', async () => {
    const chat = await t.window.newSession('Claude Code');
    await chat.send('Roaming');
    await chat.replied('Echo: Roaming');
    await chat.status('Idle');
    await chat.send('/permissions ');
    await chat.button('Continue in Terminal').click();
    await terminal().getByText('Echo: Roaming').waitFor();
    const agents = t.sandbox.processes().filter(({ command }) => /claude[ \0]/.test(command));
    assert.ok(agents.length);
    for (const { pid } of agents) assert.doesNotMatch(fs.readFileSync(`/proc/${pid}/environ`, 'utf8'), /CHILD_SESSION/);
    await chat.frame.getByText('Running in a terminal').first().waitFor();
    await terminal().click({ force: true });
    await t.window.page.keyboard.insertText('Wants more');
    await terminal().getByText('Wants more').waitFor();
    await t.window.page.keyboard.press('Enter');
    const waiting = t.window.view('Needs You').getByRole('treeitem').filter({ hasText: 'Approval · ' });
    await waiting.waitFor();
    await chat.message('touch more').waitFor();

    await t.window.page
      .locator('.part.panel')
      .getByRole('button', { name: /^Hide Panel/ })
      .click();
    const second = await t.workbench.openWindow(t.sandbox.folder('home/elsewhere'));
    await second.page.locator('.statusbar').getByText('1 needs you').click();
    await second.webview('.detail:not(.new) h2');
    await second.page.keyboard.press('Enter');
    await terminal().getByText('touch more').first().waitFor();
    await second.page.close();

    await t.window.page.keyboard.press('Escape');
    await chat.status('Idle');
    await chat.button('Continue in Muster').click();
    await chat.frame.page().locator('.monaco-dialog-box').getByRole('button', { name: 'End It There' }).click();
    await chat.send('Back again');
    await chat.replied('Echo: Back again');
  });

  it('attaches to a tmux session that no terminal shows', async () => {
    const detached = await Terminal.start(t.sandbox, 'claude');
    await detached.type('@ask-run touch unseen');
    await t.window.view('Needs You').getByRole('treeitem').filter({ hasText: 'Approval · ' }).click();
    await terminal().getByText('touch unseen').first().waitFor();
    assert.equal(detached.tmux('list-clients').trim().split('\n').length, 1);
    detached.press('Escape');
    await status().waitFor({ state: 'hidden' });
    detached.close();
  });

  it('offers an ACP agent as soon as it is configured, with Load once it has stopped', async () => {
    t.workbench.configure({
      'muster.notifications': false,
      'muster.acp.agents': {
        Mini: { command: 'node', args: [path.resolve('test/support/minimalAgent.mjs'), t.sandbox.folder('kept')] },
      },
    });
    await until(async () => {
      await t.window.command('Muster: New Session With…');
      return t.window
        .quickItem('Mini')
        .waitFor({ timeout: 1000 })
        .then(() => true);
    }, 'the agent');
    await t.window.page.keyboard.press('Escape');
    const chat = await t.window.newSession('Mini');
    await chat.send('Small');
    await chat.replied('Echo: Small');
    await chat.status('Idle');
    await t.window.command('Muster: Close Session');
    await chat.frame.getByText('title and markers are searchable').waitFor();
    await chat.button('Load').click();
    await chat.status('Idle');
    assert.equal(await chat.message('Echo: Small').count(), 1);
  });

  it('removes a session after a confirmation that counts its markers', async () => {
    const chat = await t.window.open('Asking');
    await chat.send('/marker bug One');
    await chat.frame.locator('.chip').waitFor();
    await t.window.command('Muster: Close Session');
    await chat.status('Stopped');
    await t.window.menu(t.window.row('Asking'), 'Remove from Muster…');
    const dialog = t.window.page.locator('.monaco-dialog-box');
    await dialog.getByText('This deletes 1 marker').waitFor();
    await dialog.getByRole('button', { name: 'Remove' }).click();
    await until(async () => (await t.window.row('Asking').count()) + (await t.window.tab('Asking').count()) === 0);
  });
});
