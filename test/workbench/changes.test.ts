import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { assertAccessible } from '../support/axe.ts';
import { eventually } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

const AGENTS = { 'Claude Code': 'claude', Codex: 'codex', 'Gemini CLI': 'gemini' };

describe('Changes and undo in the workbench', () => {
  const t = useWorkbench(
    (sandbox) => {
      sandbox.installGemini();
      for (const name of Object.values(AGENTS)) sandbox.write(`home/project/${name}.txt`, 'first\nsecond\n');
      sandbox.script.translate = (prompt) => {
        const [, name] = /^Change (\w+)/.exec(prompt) ?? [];
        if (prompt.startsWith('Review ')) return '@ask-run touch reviewer.txt';
        return name ? `@ask-run sed -i s/first/agent/ ${name}.txt && touch ${name}.new` : prompt;
      };
    },
    { settings: { 'muster.notifications': false, 'files.autoSave': 'off' } },
  );
  const read = (name: string) => fs.readFileSync(path.join(t.sandbox.project, name), 'utf8');
  const exists = (name: string) => fs.existsSync(path.join(t.sandbox.project, name));
  const lineOf = (text: string) =>
    t.window.page.locator('.editor.modified .view-line').filter({ hasText: text }).first();
  const confirm = async () => {
    await t.window.page.locator('.quick-input-box').getByPlaceholder('Undo the changes to which files?').waitFor();
    await t.window.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
  };
  let chat: Conversation;

  for (const [label, name] of Object.entries(AGENTS))
    it(`list, show and undo what ${label} did through the shell, and keep the person's later edit`, async () => {
      const { page } = t.window;
      await t.window.command('View: Close All Editor Groups');
      chat = await t.window.newSession(label);
      await chat.send(`Change ${name}`);
      await chat.button('Allow').click();
      await chat.frame.getByRole('button', { name: '2 files +1 −1' }).click();
      await chat.button(`${name}.new added`).waitFor();
      await chat.button('Open Diff').click();
      if (name === 'claude') {
        await lineOf('second').waitFor();
        await t.window.reload();
        chat = await t.window.conversation('Change claude');
        await lineOf('agent').click();
        await t.window.command('Muster: Which Turn Wrote This Line?');
        await chat.frame.locator('.message.lit').waitFor();
      }
      await lineOf('second').click();
      await page.keyboard.press('End');
      await page.keyboard.type(' mine');

      await chat.button('Undo…').click();
      await confirm();
      await page.getByText(`Save or revert your edits in ${name}.txt first.`).first().waitFor();
      await t.window.command('File: Save All Files');
      await eventually(() => assert.equal(read(`${name}.txt`), 'agent\nsecond mine\n'));
      await chat.button('Undo…').click();
      await confirm();
      await chat.frame
        .getByRole('note')
        .getByText(`I undid changes that you made to ${name}.new, ${name}.txt.`)
        .waitFor();
      assert.deepEqual([read(`${name}.txt`), exists(`${name}.new`)], ['first\nsecond mine\n', false]);
      await t.window.command('Notifications: Clear All Notifications');
    });

  it('redo, lead from a line to its prompt, and untick a viewed file when it changes', async () => {
    const { page } = t.window;
    await assertAccessible(chat.frame);
    await chat.button('Redo').click();
    await chat.button('Undo…').waitFor();
    await eventually(async () => assert.match(await t.window.row('gemini.txt', 'Changes').innerText(), /\+1 −1$/));
    const box = t.window.row('gemini.txt', 'Changes').getByRole('checkbox');
    await box.click();
    await t.window.row('gemini.txt', 'Changes').click();
    await t.window.tab('gemini.txt (').waitFor();
    await lineOf('agent').click();
    await t.window.command('Muster: Which Turn Wrote This Line?');
    await chat.frame.locator('.message.lit').getByText('Change gemini').waitFor();
    assert.equal(await box.isChecked(), true);
    t.sandbox.write(path.join(t.sandbox.project, 'gemini.txt'), 'other\nsecond mine\n');
    await eventually(async () => assert.equal(await box.isChecked(), false));

    await chat.button('Undo…').click();
    await confirm();
    await page.locator('.monaco-dialog-box').getByText('gemini.txt').waitFor();
    assert.equal(exists('gemini.new'), true);
    await page.getByRole('button', { name: 'Undo the Other File' }).click();
    await chat.frame.getByText('1 undone').waitFor();
    assert.deepEqual([read('gemini.txt'), exists('gemini.new')], ['other\nsecond mine\n', false]);
  });

  it('say that a reviewer changed files, and undo that from its card', async () => {
    await t.window.command('Muster: Review Changes');
    await t.window.pick('Review what?', 'Uncommitted Changes');
    await t.window.pick('Who should review?', 'Codex');
    const card = chat.card('Review of the uncommitted changes');
    await card.getByRole('button', { name: 'Allow', exact: true }).click();
    await card.getByText('The reviewer changed 1 file').waitFor();
    await card.getByRole('button', { name: 'Undo…' }).click();
    await confirm();
    await card.getByText('The reviewer changed').waitFor({ state: 'detached' });
    assert.equal(exists('reviewer.txt'), false);
  });

  it('add a file to the branch as another program makes it', async () => {
    await t.window.command('Muster: Show Changed Files');
    await t.window.pick(/^Show which changes/, 'The Branch Against Its Base');
    await t.window.row('claude.txt', 'Changes').waitFor();
    await t.window.tab('Uncommitted changes').waitFor();
    // The view lists once more as it opens, which could find the first.
    for (const name of ['another.txt', 'another-still.txt']) {
      t.sandbox.write(path.join(t.sandbox.project, name), 'new\n');
      await t.window.row(name, 'Changes').waitFor();
    }
  });
});
