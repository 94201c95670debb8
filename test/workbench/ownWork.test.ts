import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe("The person's files, secrets and attention", () => {
  const lines = (without?: number) =>
    Array.from({ length: 200 }, (_, index) => (index === without ? '' : `const v${index} = 0;\n`)).join('');
  const t = useWorkbench(
    (sandbox) => {
      sandbox.trustInAgents(sandbox.project);
      for (const [name, text] of Object.entries({
        'list.txt': 'one\ntwo\n',
        '.env': 'DB_PASSWORD=hunter22\n',
        'long.js': lines(),
      }))
        sandbox.write(`home/project/${name}`, text);
      const scripts = {
        Edit: `@tool exec_command ${JSON.stringify({ cmd: "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: list.txt\n@@\n one\n-two\n*** End Patch\nEOF" })} ;; @write README.md Replaced ;; @write new.txt New`,
        Secret: '@run cat .env ;; @say It has DB_PASSWORD=hunter22',
        Review: '@tool mcp__muster.review_comment {"path":"long.js","line":150,"body":"Unused"}',
        Fail: '@error 429',
        hold: '@gate later',
      };
      sandbox.script.translate = (prompt) => scripts[prompt] ?? prompt;
    },
    {
      settings: {
        'muster.notifications': false,
        'files.autoSave': 'off',
        'comments.openView': 'never',
        'terminal.integrated.defaultProfile.linux': 'bash',
      },
    },
  );
  const file = (name: string) => path.join(t.sandbox.project, name);
  const keys = () => t.window.page.keyboard;
  const editor = () => t.window.page.locator('.editor-instance .monaco-editor .view-lines:visible').first();
  const dialog = () => t.window.page.locator('.monaco-dialog-box');
  let chat: Conversation;

  it('reverts a deleted line once, and deletes an added file only if there was none before', async () => {
    chat = await t.window.newSession('Codex');
    await chat.send('Edit');
    await chat.replied('Done.');
    const revert = async (name: string) => {
      const hunk = chat.frame.locator('.diff', { hasText: name }).locator('.hunk');
      await hunk.hover();
      await hunk.getByRole('button', { name: 'Revert This Change' }).click();
    };
    await revert('list.txt');
    await editor().getByText('two').waitFor();
    await revert('list.txt');
    await chat.frame.getByText('list.txt has changed there since').waitFor();
    await editor().click();
    await keys().press('Control+s');
    await revert('README.md');
    await chat.frame.getByText('may have replaced an earlier README.md').waitFor();
    await revert('new.txt');
    await eventually(() =>
      assert.deepEqual(
        [fs.readFileSync(file('list.txt'), 'utf8'), fs.existsSync(file('README.md')), fs.existsSync(file('new.txt'))],
        ['one\ntwo\n', true, false],
      ),
    );
    await t.window.command('View: Close All Editors');
  });

  it('exports no output unless asked, and masks credentials either way', async () => {
    chat = await t.window.newSession('Codex');
    await chat.send('Secret');
    await chat.replied('It has');
    for (const [command, note] of [
      ['Export as Markdown', '1 credential was masked'],
      ['Export with Tool Output', '2 credentials were masked'],
    ]) {
      await t.window.tab('Secret').first().click();
      await t.window.command(`Muster: ${command}`);
      await t.window.page.locator('.notification-toast').getByText(note!).waitFor();
      await editor().getByText('masked').first().waitFor();
      assert.doesNotMatch(await editor().innerText(), /hunter22/);
      await t.window.command('View: Revert and Close Editor');
    }
  });

  it('exports a long conversation to a file, whole and in order', async () => {
    const long = new ClaudeFile(t.sandbox.project, undefined, Date.now());
    for (let turn = 0; turn < 1100; turn++) long.turn(`Turn ${turn}`, 'word '.repeat(900));
    long.turn('DB_PASSWORD=hunter22', 'The end').save(t.sandbox);
    await t.window.open('Turn 0');
    await t.window.command('Muster: Export as Markdown');
    await t.window.page.locator('.quick-input-title', { hasText: 'Export a Long' }).waitFor();
    await t.window.quickItem('README.md').waitFor();
    await t.window.page.getByRole('button', { name: 'OK' }).click();
    await t.window.page.locator('.notification-toast').getByText('conversation.md. 1 credential was masked').waitFor();
    const text = fs.readFileSync(file('conversation.md'), 'utf8');
    assert.deepEqual(
      text.match(/^Turn \d+$/gm),
      Array.from({ length: 1100 }, (_, turn) => `Turn ${turn}`),
    );
    assert.match(text, /DB_PASSWORD=‹masked›\n\n## Claude Code\n\nThe end\n$/);
    fs.rmSync(file('conversation.md'));
    await t.window.command('Notifications: Clear All Notifications');
    await t.window.command('View: Close Editor');
  });

  it("keeps a reply in sight and in focus as its line goes, and edits and deletes the person's own comment", async () => {
    await chat.send('Review');
    await chat.button('long.js:150').click();
    const thread = t.window.page.locator('.review-widget');
    const press = (label: string) => thread.locator('.monaco-button').getByText(label);
    await thread.getByRole('button', { name: 'Comment for an agent' }).click();
    await keys().type('Half');
    fs.writeFileSync(file('long.js'), lines(149));
    await thread.getByText('Outdated, was line 150').waitFor();
    await keys().type(' done');
    await press('Comment').dblclick();
    const own = thread.locator('.review-comment').nth(1);
    await own.getByText('Half done').hover();
    await own.getByRole('button', { name: 'Edit Comment' }).click();
    await own.locator('.view-lines').click();
    await keys().type(' now');
    await press('Save').click();
    await own.locator('.comment-body').getByText('Half done now').hover();
    assert.deepEqual([await thread.count(), await thread.locator('.review-comment').count()], [1, 2]);
    await own.getByRole('button', { name: 'Delete Comment' }).click();
    await dialog().getByRole('button', { name: 'Delete' }).click();
    await own.waitFor({ state: 'detached' });
  });

  it('says that removing a session deletes its open findings', async () => {
    await t.window.tab('Secret').click();
    await t.window.command('Muster: Close Session');
    await chat.status('Stopped');
    await t.window.command('Muster: Remove from Muster…');
    await dialog().getByText('This deletes 1 open finding').waitFor();
    await dialog().getByRole('button', { name: 'Remove' }).click();
  });

  it('returns to a plain codex in its terminal, goes on from there, and counts a turn that was watched as seen', async () => {
    await t.window.showMuster();
    await t.window.command('Terminal: Create New Terminal');
    const screen = t.window.page.locator('.terminal-wrapper.active .xterm-rows');
    const enter = async (text: string) => {
      await keys().type(text);
      await screen.getByText(text).first().waitFor();
      // An Enter that follows fast typing is taken for part of a paste.
      await keys().press('End');
      await keys().press('Enter');
    };
    await screen.getByText('project').first().waitFor();
    await enter('codex');
    await screen
      .getByText(/scripted-model/i)
      .first()
      .waitFor();
    await enter('watched');
    await t.window.row('watched').getByText('Echo: watched').waitFor();
    await t.window.view('Needs You').getByText('Nothing needs you').waitFor();

    await enter('hold');
    await t.window.row('watched').getByText('Working').waitFor();
    chat = await t.window.newSession('Codex');
    await chat.send('Fail');
    await t.window.row('Fail', 'Needs You').waitFor();
    t.sandbox.script.gate('later').end();
    await t.window.row('watched', 'Needs You').getByText('Finished').waitFor();
    await keys().press('Control+Alt+j');
    await t.window.row('watched', 'Needs You').waitFor({ state: 'detached' });
    await until(
      () => t.window.page.evaluate("!!document.activeElement.closest('.xterm')"),
      'the terminal to have the focus',
    );
    await t.window.command('Muster: Mark All Seen');
    await t.window.view('Needs You').getByText('Nothing needs you').waitFor();
  });
});
