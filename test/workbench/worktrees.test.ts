import assert from 'node:assert/strict';
import fs from 'node:fs';
import { assertAccessible } from '../support/axe.ts';
import { eventually } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';
import { worktreeTools } from '../support/worktrees.ts';

const PROJECT = {
  '.gitignore': '.env\nnode_modules/\n',
  'package.json': JSON.stringify({ name: 'shop', scripts: { test: 'cat .env node_modules/installed' } }),
  'package-lock.json': '{}',
  'title.txt': 'Shop\n',
};
const TASKS = {
  'Add search': '@ask-run cat .env node_modules/installed > search.txt',
  'Add basket': '@ask-run echo $PORT > basket.txt',
  'Add checkout': '@ask-run touch checkout.txt',
  'Rename to Store': '@ask-run echo Store > title.txt ;; @gate store',
  'Rename to Market': '@ask-run echo Market > title.txt ;; @gate market',
};
const SETUP = 'mkdir node_modules && echo yes > node_modules/installed';

describe('Worktrees in the workbench', () => {
  const t = useWorkbench(
    (sandbox) => {
      sandbox.repository('project', PROJECT);
      sandbox.write('home/project/.env', 'KEY=1\n');
      sandbox.script.translate = (prompt) =>
        TASKS[prompt] ?? (prompt === 'Pick a port' ? '@ask-run echo $PORT > port.txt' : prompt);
    },
    { settings: { 'muster.notifications': false } },
  );
  const { sh, read, pathOf } = worktreeTools(t);
  const dialog = () => t.window.page.locator('.monaco-dialog-box');
  const answer = async (text: string, button: string) => {
    await dialog().getByText(text).waitFor();
    await dialog().getByRole('button', { name: button, exact: true }).click();
  };
  const approveInstead = async (proposal: string, command: string) => {
    await answer(proposal, 'Edit…');
    await t.window.page.locator('.quick-input-box input').fill(command);
    await t.window.page.keyboard.press('Enter');
    await answer(command, 'Allow');
  };
  const ok = () => t.window.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
  async function repeat() {
    await t.window.page.keyboard.press('Control+Alt+M');
    return t.window.conversation('New Session');
  }
  let chat: Conversation;

  it('start five tasks with .env and an install, and show two conflicting while they work', async () => {
    await t.window.showMuster();
    for (const [index, task] of Object.keys(TASKS).entries()) {
      chat = await (index ? repeat() : t.window.newSession('Codex'));
      if (!index) await chat.frame.getByLabel('In a new worktree').click();
      await chat.frame.getByText('will work in a new worktree of').waitFor();
      if (!index) await assertAccessible(chat.frame);
      await chat.send(task);
      if (!index) await answer('Copy the .env files of project', 'Copy').then(() => approveInstead('npm ci', SETUP));
      await chat.button('Allow').click();
      await chat.frame.getByText(index < 3 ? 'Done.' : 'Holding.').waitFor();
    }
    await chat.frame.getByText('Would conflict with muster/rename-store in title.txt').waitFor();
    await t.window.row('Rename to Store').getByText('conflicts with muster/rename-market').waitFor();
    assert.equal(await t.window.view('Sessions').getByRole('treeitem').count(), 6);
    await assertAccessible(chat.frame);
    for (const gate of ['store', 'market']) t.sandbox.script.gate(gate).end();
    await chat.button('Land…').waitFor();
  });

  it('land four, and give the fifth its conflict as a prompt', async () => {
    await t.window.row('Add search').hover();
    await t.window.row('Add search').getByRole('button', { name: 'Land…' }).click();
    const message = t.window.page.getByPlaceholder('The commit message');
    await eventually(async () => assert.equal(await message.inputValue(), 'Add search'));
    await message.fill('Merge');
    await message.press('Enter');
    await approveInstead('npm run test', 'cat .env node_modules/installed');
    await t.window.row('Add search').getByText('landed').waitFor();

    await t.window.command('Muster: Land…');
    await t.window.quickItem('muster/add-basket').waitFor();
    for (const name of ['rename-market', 'add-basket', 'add-checkout', 'rename-store'])
      await t.window.quickItem(`muster/${name}`).click();
    await ok();
    await t.window.pick('Each gets a message', 'Squash');
    await chat.frame.getByText('Would conflict with main in title.txt').waitFor();
    await eventually(() =>
      assert.deepEqual(sh('git log -4 --format=%s').split('\n').toSorted(), [
        'Add basket',
        'Add checkout',
        'Merge',
        'Rename to Store',
      ]),
    );
    assert.deepEqual(
      ['search', 'basket', 'title'].map((name) => read(`${name}.txt`)),
      ['KEY=1\nyes\n', '20010\n', 'Store\n'],
    );
    assert.equal(sh('git rev-list --merges --count HEAD'), '0');
    await t.window.command('Notifications: Clear All Notifications');
    await chat.button('Land…').click();
    await t.window.quickItem('Squash').click();
    await chat.frame.getByText('Did not land. It conflicts with main in title.txt').waitFor();
    await t.window.command('Notifications: Clear All Notifications');
    await chat.button('Ask the Agent').click();
    await eventually(async () =>
      assert.match(await chat.composer.inputValue(), /conflicts with the local branch main in:\s+```\ntitle\.txt/),
    );
  });

  it('remove the fifth with the landed ones, and restore it', async () => {
    await t.window.command('Muster: Clean Up Worktrees…');
    await t.window.quickItem('muster/rename-market').click();
    await ok();
    await answer('muster/rename-market has work that has not landed', 'Remove');
    await eventually(() => assert.deepEqual(fs.readdirSync(pathOf('')), []));
    await t.window.reload();
    chat = await t.window.conversation('Rename to Market');
    await chat.button('Restore').click();
    await chat.frame.getByText(/conflicts? with main in title.txt/).waitFor();
    assert.deepEqual(
      ['title.txt', '.env'].map((name) => read(name, pathOf('rename-market'))),
      ['Market\n', 'KEY=1\n'],
    );
    await t.window.command('Notifications: Clear All Notifications');
    await chat.send('Still there?');
    await chat.replied('Echo: Still there?');
  });

  it('compare attempts, and keep one', async () => {
    chat = await repeat();
    await chat.composer.fill('Pick a port');
    await chat.button('Try Several Ways…').click();
    await t.window.quickItem('Claude Code').click();
    await ok();
    await t.window.pick('How many?', '2 attempts');
    chat = await t.window.conversation('#1 Pick a port');
    await chat.button('Allow').click();
    await chat.frame.getByRole('button', { name: 'Compare 2 attempts' }).click();
    await chat.button('Open').click();
    chat = await t.window.conversation('#2 Pick a port');
    await chat.button('Allow').click();
    await chat.frame.getByRole('button', { name: 'Compare 2 attempts' }).click();
    await eventually(async () => assert.equal(await chat.frame.locator('.attempt').getByText('Done.').count(), 2));
    await chat.button('Run Checks').click();
    await eventually(async () =>
      assert.equal(await chat.frame.locator('.attempt').getByText('check passed').count(), 2),
    );
    await assertAccessible(chat.frame);
    await chat.button('Diff the Two').click();
    await t.window.page
      .locator('.editor.modified .view-line')
      .getByText(/200\d0/)
      .first()
      .waitFor();
    await chat.frame.getByRole('listitem', { name: 'Attempt 2.' }).getByRole('button', { name: 'Keep…' }).click();
    await answer('Keep Attempt 2. Codex', 'Keep It');
    await eventually(() => assert.equal(fs.readdirSync(pathOf('')).length, 2));
    await chat.frame.locator('.attempts').waitFor({ state: 'detached' });
  });

  it('list the files that another program makes or moves there', async () => {
    await t.window.row('Rename to Market').click();
    await t.window.conversation('Rename to Market');
    await t.window.command('Muster: Show Changed Files');
    await t.window.pick(/^Show which changes/, 'The Branch Against Its Base');
    await t.window.tab('The branch against main').waitFor();
    // The view lists once more as it opens, which could find the first.
    for (const name of ['one.txt', 'two.txt']) {
      t.sandbox.write(`${pathOf('rename-market')}/draft/${name}`, 'new\n');
      await t.window.row(name, 'Changes').waitFor();
    }
    fs.renameSync(`${pathOf('rename-market')}/draft`, `${pathOf('rename-market')}/final`);
    await t.window.row('two.txt', 'Changes').getByText('final · ').waitFor({ state: 'attached' });
  });
});
