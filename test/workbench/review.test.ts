import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { assertAccessible } from '../support/axe.ts';
import { Client } from '../support/client.ts';
import { eventually } from '../support/until.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('Reviews and search in the workbench', () => {
  const t = useWorkbench(
    (sandbox) => {
      sandbox.write('home/project/sum.js', 'function sum(a, b) {\n  return a - b;\n}\n');
      const library = sandbox.repository('project/library', { 'lib.js': 'export {};\n' });
      sandbox.write('home/project/.git/info/exclude', 'library\n');
      new ClaudeFile(library).turn(`Long prompt\n${'Filler\n'.repeat(60)}Straße`, 'Read').save(sandbox);
      sandbox.script.translate = (prompt) => {
        const threadId = /\(thread (\w+)/.exec(prompt)?.[1];
        if (prompt.startsWith('Review the'))
          return '@tool mcp__muster.review_comment {"path":"sum.js","line":2,"severity":"high","body":"This subtracts <b>instead</b>"}';
        return threadId
          ? `@read sum.js\n@edit sum.js "a - b" "a + b"\n@tool mcp__muster.review_reply ${JSON.stringify({ threadId, body: 'Now it adds', resolve: true })}`
          : prompt;
      };
    },
    { settings: { 'muster.notifications': false, 'files.autoSave': 'off', 'comments.openView': 'never' } },
  );
  const thread = () => t.window.page.locator('.review-widget');
  const code = () => t.window.page.locator('.editor-instance .monaco-editor[data-uri$="sum.js"] .view-lines').first();
  let chat: Conversation;

  it("put one agent's finding on its line, with a card in the other's conversation", async () => {
    chat = await t.window.newSession('Claude Code');
    await chat.send('Author');
    await chat.replied('Echo: Author');
    await t.window.command('Muster: Review Changes');
    await t.window.pick('Review what?', 'Uncommitted Changes');
    await t.window.page.locator('.quick-input-list .monaco-list-row.focused').getByText('Codex').click();
    await chat.frame.getByRole('button', { name: '1 open finding' }).click();
    await assertAccessible(chat.frame);
    await chat.frame.getByRole('button', { name: /high.*sum\.js:2/ }).click();
    await thread().getByText('This subtracts').waitFor();
    await thread().getByText('High · Open').waitFor();
  });

  it('stay in sight as outdated while their line is gone, and show in a staged diff', async () => {
    await thread().getByRole('button', { name: 'Comment for an agent' }).click();
    await t.window.page.keyboard.type('Unsent');
    await code().getByText('return').click();
    await t.window.page.keyboard.press('Control+Shift+k');
    await thread().getByText('Outdated, was line 2').waitFor();
    await thread().locator('.view-lines').getByText('Unsent').waitFor();
    await t.window.page.keyboard.press('Control+z');
    await thread().getByText('Outdated, was').waitFor({ state: 'detached' });
    await thread().locator('.view-lines').getByText('Unsent').click();
    for (const key of ['Control+a', 'Delete']) await t.window.page.keyboard.press(key);
    t.sandbox.git(t.sandbox.project, 'add', '.');
    await t.window.command('Source Control: Focus on Changes View');
    await t.window.command('Git: Refresh');
    await t.window.page
      .locator('.scm-view')
      .getByRole('treeitem', { name: /^sum\.js, Index Added/ })
      .click();
    await t.window.tab('sum.js (Index)').waitFor();
    await t.window.page.locator('[data-uri^="git:"] .review-widget').getByText('This subtracts').waitFor();
    await t.window.tab('sum.js (Index)').click({ button: 'middle' });
    await chat.frame.getByRole('button', { name: /high.*sum\.js:2/ }).click();
  });

  it('follow typing, take a reply, and are answered in place by the agent that fixes them', async () => {
    await code().getByText('function').click();
    await t.window.page.keyboard.press('Control+Home');
    await t.window.page.keyboard.type('let a;\n');
    await t.window.page.keyboard.press('Control+s');
    await chat.frame.getByRole('button', { name: /sum\.js:3/ }).waitFor();
    await thread().locator('.review-thread-reply-button').click();
    await t.window.page.keyboard.type('Please fix');
    await thread().locator('.monaco-button').getByText('Comment').click();
    await thread().locator('.comment-body').getByText('Please fix').waitFor();
    await chat.button('Put 1 in the Composer').click();
    await eventually(async () =>
      assert.match(await chat.composer.inputValue(), /sum\.js:3[^]*Codex: This subtracts[^]*User: Please fix/),
    );
    await chat.enter();
    await chat.button('Allow').click();
    await chat.frame.getByText('No findings left open').waitFor();
    await code().getByText('+').waitFor();
  });

  it('lead from the file to its turn, and revert a hunk as an edit that can be undone', async () => {
    await code().getByText('function').click();
    await t.window.command('Muster: Which Sessions Changed This File?');
    await t.window.pick(/Changes of sum.js/, 'Author');
    await chat.frame.locator('.message.lit').getByText('Please fix').waitFor();
    await chat.button('Revert This Change').click();
    await code().getByText('-').waitFor();
    await code().getByText('function').click();
    await t.window.page.keyboard.press('Control+z');
    await code().getByText('+').waitFor();
    assert.match(fs.readFileSync(path.join(t.sandbox.project, 'sum.js'), 'utf8'), /a \+ b/);
  });

  it("send one repository's comments at a time, to a new session if need be", async () => {
    await t.window.tab('Author').first().click();
    const comment = (file: string) =>
      `@tool mcp__muster.review_comment {"path":"${file}","line":1,"body":"In ${file}"}`;
    await chat.send(['sum.js', 'library/lib.js'].map(comment).join('\n'));
    await chat.frame.getByRole('button', { name: '2 open findings' }).waitFor();
    await t.window.command('Muster: Send Open Comments to a Session');
    await t.window.pick(/which folder/, 'library');
    await t.window.pick('Send 1 open comment to which session?', 'New Session…');
    await t.window.pick('Which agent?', 'Codex');
    const fixer = await t.window.conversation('New Session');
    await eventually(async () => assert.match(await fixer.composer.inputValue(), /In library\/lib\.js/));
    assert.doesNotMatch(await fixer.composer.inputValue(), /sum\.js/);
  });

  it('find a word of any conversation, and open at the match', async () => {
    await t.window.command('View: Close All Editors');
    await t.window.command('Muster: Search All Conversations');
    const picker = t.window.page.locator('.quick-input-widget');
    await picker.getByPlaceholder(/^Words/).fill('agent:nobody strasse');
    await picker.getByText('No results. agent: takes claude, codex').waitFor();
    await picker.getByPlaceholder(/^Words/).fill('agent:claude strasse');
    await picker.getByText('«Straße»').click();
    const frame = await t.window.webview('.message.lit');
    await frame.waitForFunction(() => {
      const [match] = CSS.highlights.get('found') ?? [];
      const box = document.querySelector('.lit .scrolls')!.getBoundingClientRect();
      return String(match) === 'Straße' && (match as Range).getBoundingClientRect().bottom <= box.bottom + 1;
    });
  });

  it('are drawn as a crowded file is scrolled, and keep a reply that is being typed', async () => {
    const text = Array.from({ length: 2000 }, (_, index) => `Line ${index + 1}`).join('\n');
    const file = t.sandbox.write('home/project/crowded.txt', text);
    const { hub, link } = await Client.connect(t.sandbox, { storage: 'data/User/globalStorage/muster.muster' });
    for (let line = 1; line < 2000; line += 100)
      await hub.addThread(file, text, { line, endLine: line }, `At ${line}.`);
    link.close();
    const goTo = async (place: string, shown: string) => {
      await t.window.page.keyboard.press('Control+p');
      await t.window.page.locator('.quick-input-box input').fill(`crowded.txt:${place}`);
      await t.window.quickItem('crowded.txt').first().click();
      await thread().getByText(shown).waitFor();
    };
    await t.window.command('View: Close All Editor Groups');
    await goTo('1', 'At 1.');
    await thread().getByText('At 701.').waitFor({ state: 'attached' });
    await goTo('1501', 'At 1501.');
    assert.ok((await thread().count()) < 20);
    const far = thread().filter({ hasText: 'At 1501.' });
    await far.getByRole('button', { name: 'Comment for an agent' }).click();
    await t.window.page.keyboard.type('Unsent');
    await goTo('901', 'At 901.');
    await goTo('1', 'At 1.');
    await goTo('1501', 'Unsent');
  });
});
