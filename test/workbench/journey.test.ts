import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Terminal } from '../support/terminal.ts';
import { eventually, isAlive, until } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('The main journey, with real clicks and keys', () => {
  const t = useWorkbench(
    async (sandbox) => {
      const other = sandbox.repository('other');
      sandbox.trustInAgents(other);
      const terminal = await Terminal.start(sandbox, 'codex', undefined, other);
      await terminal.type('Typed in a terminal');
      await terminal.shows(/Echo: Typed in a terminal/);
      terminal.close();
      await sandbox.scripted('claude', 'Run from a script');
      sandbox.script.translate = (prompt) =>
        ({ 'Claude task': '@gate claude', 'Codex task': '@gate codex' })[prompt] ?? prompt;
    },
    { settings: { 'muster.gracePeriodSeconds': 20 } },
  );
  const exists = (name: string) => fs.existsSync(path.join(t.sandbox.project, name));
  let claude: Conversation;
  let codex: Conversation;

  it('lists the conversations already on this machine, by project', async () => {
    await t.window.showMuster();
    await t.window.row('Typed in a terminal').waitFor();
    await t.window.row('Run from a script').waitFor();
    assert.deepEqual(await t.window.view('Sessions').locator('.label-name').allTextContents(), [
      'project',
      'Scripted',
      'Run from a script',
      'other',
      'Typed in a terminal',
    ]);
    await t.window.row('Typed in a terminal').click();
    await (await t.window.conversation('Typed in a terminal')).replied('Echo: Typed in a terminal');
    await until(() => !t.sandbox.agentPids().length, 'no agent to be running');
  });

  it('leaves no process and no row for a blank tab that is closed', async () => {
    await t.window.newSession('Codex');
    await t.window.tab('New Session').click({ button: 'middle' });
    await t.window.tab('New Session').waitFor({ state: 'detached' });
    assert.deepEqual([t.sandbox.agentPids(), await t.window.row('New Session').count()], [[], 0]);
  });

  it('starts a session of each agent, and streams the replies', async () => {
    for (const [agent, gate, title] of [
      ['Codex', 'codex', 'Codex task'],
      ['Claude Code', 'claude', 'Claude task'],
    ] as const) {
      const running = t.sandbox.agentPids().length;
      const conversation = await t.window.newSession(agent);
      await conversation.frame.locator('textarea:focus').waitFor();
      assert.equal(t.sandbox.agentPids().length, running);
      await t.window.page.keyboard.type(title);
      await t.window.page.keyboard.press('Enter');
      await conversation.message('Holding.').waitFor();
      await conversation.status('Working');
      t.sandbox.script.gate(gate).end(' And **done**.');
      await conversation.replied('Holding. And done.');
      await t.window.tab(title).waitFor();
    }
  });

  it('gives the focus back when a hidden tab has taken it', async () => {
    await t.window.tab('Codex task').click();
    const hidden = await t.window.conversation('Codex task');
    await t.window.tab('Claude task').click();
    const shown = await t.window.conversation('Claude task');
    await shown.frame.locator('textarea:focus').waitFor();
    assert.ok(await hidden.frame.evaluate('window.focus(), document.hasFocus()'));
    await shown.frame.locator('textarea:focus').waitFor({ timeout: 10_000 });
  });

  it('gives the focus back to a picker when a tab takes it just then, but not later', async () => {
    const [shown, box] = [await t.window.conversation('Claude task'), t.window.page.locator('.quick-input-box')];
    // The page takes the focus just before it hears of the picker.
    await shown.frame.evaluate(`{
      const post = postMessage;
      window.postMessage = (data, ...rest) => {
        if (data.type === 'pickerOpened') window.took ??= (window.focus(), document.hasFocus());
        post(data, ...rest);
      };
      undefined;
    }`);
    await t.window.menu(t.window.row('Claude task'), 'Rename Session…');
    await until(() => shown.frame.evaluate('window.took'));
    await box.locator('input:focus').waitFor();
    await t.window.row('Claude task').click();
    await shown.frame.locator('textarea:focus').waitFor();
    await until(() => t.window.page.keyboard.type('Mine').then(() => shown.composer.inputValue()));
    assert.equal(await box.locator('input').inputValue(), 'Claude task');
    await shown.composer.fill('');
    await box.locator('input').press('Escape');
  });

  it('allows one tool call and denies another', async () => {
    claude = await t.window.conversation('Claude task');
    await claude.send('@ask-run touch allowed');
    await claude.frame.locator('.request').getByText('touch allowed', { exact: true }).waitFor();
    await claude.button('Allow').click();
    await claude.replied('Done.');

    await t.window.row('Codex task').click();
    codex = await t.window.conversation('Codex task');
    await codex.send('@ask-run touch denied');
    await codex.button('Deny').click();
    await codex.message('touch denied').getByText('Denied', { exact: true }).waitFor();
    assert.deepEqual([exists('allowed'), exists('denied'), await t.window.tab('Codex task').count()], [true, false, 1]);
  });

  it('makes a live card of a plain drag, and keeps the draft', async () => {
    await t.window.tab('Claude task').click();
    await claude.composer.fill('A draft');
    await claude.composer.press('Backspace');
    await claude.composer.press('Control+z');
    await t.window.drag(t.window.row('Codex task'), t.window.editorArea);
    await claude
      .card('Codex task')
      .getByText(/^(Idle|Finished)$/)
      .waitFor();
    assert.equal(await claude.composer.inputValue(), 'A draft');

    await claude.card('Codex task').getByRole('button', { name: 'Open Session' }).click();
    await codex.send('@gate live');
    await t.window.tab('Claude task').click();
    await claude.card('Codex task').getByText('Working').waitFor();
    t.sandbox.script.gate('live').end(' Seen from the card.');
    await claude.card('Codex task').getByText('Seen from the card.').waitFor();
    await claude.card('Codex task').getByText('Finished').waitFor();
    assert.equal(await t.window.page.locator('.tabs-container .tab').count(), 3);
  });

  it('adds a marker from the palette', async () => {
    await t.window.command('Muster: Add Marker');
    await claude.frame.locator('input[aria-label="Name"]:focus').waitFor();
    await t.window.page.keyboard.type('File is there');
    await t.window.page.keyboard.press('Enter');
    await claude.message('Done.').getByText('File is there').waitFor();
  });

  it('answers a request after a reload, and another from a second window', async () => {
    await claude.send('@ask-run touch reloaded ;; @ask-run touch second');
    await claude.button('Allow').waitFor();
    const hub = t.workbench.hubPid;
    await t.window.reload();
    claude = await t.window.conversation('Claude task');
    await claude.button('Allow').click();
    await claude.frame.locator('.request').getByText('touch second', { exact: true }).waitFor();

    const second = await t.workbench.openWindow(t.sandbox.folder('home/other'));
    await (await second.open('Claude task')).button('Allow').click();
    await claude.frame.locator('.request').waitFor({ state: 'detached' });
    await claude.status('Idle');
    await second.page.close();
    assert.deepEqual([exists('reloaded'), exists('second'), t.workbench.hubPid], [true, true, hub]);
  });

  it('finds everything as it was after VS Code and the hub restart, and goes on', async () => {
    await claude.composer.fill('Unsent');
    await claude.replied('Done.');
    const before = await claude.frame
      .locator('.message')
      .evaluateAll((all) => all.map((each) => each.dataset.messageId));
    const hub = t.workbench.hubPid;
    // Leaving the page in good order is what stores its tabs.
    await t.window.reload();
    await t.window.conversation('Claude task');
    t.workbench = await t.workbench.restart(async () => {
      await until(() => !isAlive(hub), 'the hub to leave by itself');
      assert.deepEqual(t.sandbox.agentPids(), []);
    });
    t.window = await t.workbench.openWindow();

    claude = await t.window.conversation('Claude task');
    await claude.status('Stopped');
    await claude.card('Codex task').getByText('Finished').waitFor();
    await claude.message('Done.').getByText('File is there').waitFor();
    await eventually(async () =>
      assert.deepEqual(
        await claude.frame.locator('.message').evaluateAll((all) => all.map((each) => each.dataset.messageId)),
        before,
      ),
    );
    assert.equal(await claude.composer.inputValue(), 'Unsent');
    await claude.send('One more');
    await claude.replied('Echo: One more');
    assert.match(t.sandbox.script.requests.at(-1)!, /touch reloaded/);
    assert.equal(fs.globSync(`${t.sandbox.claudeHome}/projects/*/*.jsonl`).length, 2);
  });
});
