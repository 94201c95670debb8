import assert from 'node:assert/strict';
import { assertAccessible } from '../support/axe.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('Link cards in the workbench', () => {
  const t = useWorkbench(
    (sandbox) => {
      for (const title of ['Alpha', 'Beta', 'Gamma', 'Delta'])
        new ClaudeFile(sandbox.project).turn(title).save(sandbox);
      const long = new ClaudeFile(sandbox.project);
      for (let turn = 0; turn < 100; turn++) long.turn(`Prompt ${turn}.`);
      long.save(sandbox);
    },
    { settings: { 'muster.notifications': false } },
  );
  const cards = (chat: Conversation, ...titles: string[]) =>
    eventually(async () =>
      assert.deepEqual((await chat.frame.locator('.card-title').allTextContents()).toSorted(), titles.toSorted()),
    );
  let chat: Conversation;

  it('land at the scroll position, for several rows at once', async () => {
    await t.window.showMuster();
    chat = await t.window.open('Prompt 0.');
    await chat.frame.getByRole('slider').press('Home');
    await chat.message('Prompt 2.').first().waitFor();
    await t.window.row('Alpha').click({ modifiers: ['Control'] });
    await t.window.row('Beta').click({ modifiers: ['Control'] });
    await t.window.tab('Prompt 0.').click();
    await t.window.drag(t.window.row('Beta'), t.window.editorArea);
    await cards(chat, 'Alpha', 'Beta');
    assert.ok(Number(await chat.frame.getByRole('slider').getAttribute('aria-valuenow')) < 10);
  });

  it('come from a row or a tab dragged with Shift, and once for each session', async () => {
    await t.window.drag(t.window.row('Gamma'), t.window.editorArea, { shift: true, at: [0.5, 0.2] });
    await cards(chat, 'Alpha', 'Beta', 'Gamma');
    await t.window.open('Delta');
    await t.window.command('View: Move Editor into Next Group');
    await t.window.conversation('Prompt 0.');
    await t.window.drag(t.window.tab('Delta'), t.window.page.locator('.editor-container').first(), {
      shift: true,
      at: [0.5, 0.2],
    });
    await cards(chat, 'Alpha', 'Beta', 'Gamma', 'Delta');
    await t.window.tab('Delta').click({ button: 'middle' });
    await t.window.page.locator('.editor-group-container').nth(1).waitFor({ state: 'detached' });
    await t.window.drag(t.window.row('Gamma'), t.window.editorArea);
    await chat.frame.locator('.card.lit').getByText('Gamma', { exact: true }).waitFor();
    await t.window.drag(t.window.row('Prompt 0.'), t.window.editorArea);
    await t.window.page.locator('.notification-toast').getByText('cannot be linked to itself').waitFor();
  });

  it('are not made by Reopen Closed Editor, or by a drop that splits', async () => {
    await chat.card('Gamma').getByRole('button', { name: 'Remove Card' }).click();
    await t.window.command('View: Reopen Closed Editor');
    await t.window.tab('Prompt 0.').click();
    await t.window.drag(t.window.row('Gamma'), t.window.editorArea, { at: [0.97, 0.5] });
    await t.window.conversation('Gamma');
    await cards(chat, 'Alpha', 'Beta', 'Delta');
    assert.equal(await t.window.page.locator('.editor-group-container').count(), 2);
    await t.window.command('View: Close All Editors');
  });

  it('make a board of a blank tab, where /async is answered and its answer used', async () => {
    chat = await t.window.newSession('Claude Code');
    await chat.send('/async --nope go');
    await chat.frame.getByRole('alert').getByText('no flag --nope').waitFor();
    assert.equal(await chat.composer.inputValue(), '/async --nope go');
    await chat.send('/rename Board');
    await t.window.tab('Board').waitFor();
    await chat.send('/async --codex --title Side @ask-run touch side ;; @say All done');
    await chat.frame.locator('.strip').getByText('Side').waitFor();
    await chat.card('Side').getByText('touch side', { exact: true }).waitFor();
    await assertAccessible(chat.frame);
    await chat.card('Side').getByRole('button', { name: 'Allow', exact: true }).click();
    await chat.button('Use Answer').click();
    await eventually(async () => assert.match(await chat.composer.inputValue(), /All done/));
    await chat.status('Not started');
  });

  it('appear when an agent spawns a session, in every window, and after a reload', async () => {
    const second = await t.workbench.openWindow(t.sandbox.folder('home/project/second'));
    const side = await second.open('Side');
    await second.command('Muster: Link Session Here');
    await second.pick('Link which session here?', 'Board');
    await side.send('@tool mcp__muster.spawn_session {"prompt":"Spawned","agent":"claude"}');
    await side.button('Allow').click();
    await side.card('Spawned').getByText('Echo: Spawned').waitFor();
    await second.page.close();

    await t.window.reload();
    chat = await t.window.conversation('Board');
    await chat.card('Side').getByRole('button', { name: 'Open to the Side' }).click();
    await cards(await t.window.conversation('Side'), 'Board', 'Spawned');
    await cards(chat, 'Side');
  });

  it('hand off with an editable prompt, and lead back', async () => {
    await t.window.showMuster();
    await t.window.menu(t.window.row('Alpha').first(), 'Hand Off to Another Agent…');
    await t.window.pick('Who should take over?', 'Codex');
    const next = await t.window.conversation('Handoff: Alpha');
    await eventually(async () => assert.match(await next.composer.inputValue(), /^Take over[^]*> Reply to Alpha/));
    await t.window.row('Handoff: Alpha').first().locator('.monaco-tl-twistie').click();
    await t.window.row('Alpha').filter({ hasText: 'earlier' }).click();
    await (await t.window.conversation('Alpha')).card('Handoff: Alpha').waitFor();
  });
});
