import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('What the person has typed or is asked', () => {
  const t = useWorkbench(
    (sandbox) => {
      const long = new ClaudeFile(sandbox.project).turn('Long', 'It **fails** in `sum` only');
      for (let turn = 0; turn < 60; turn++) long.turn(`Prompt ${turn}`, 'A line\n\n'.repeat(5));
      long.save(sandbox);
      sandbox.markRisky();
      sandbox.script.translate = (prompt) =>
        ({ Colour: '@question', Danger: '@tell This cannot be undone. ;; @ask-run touch risky' })[prompt] ?? prompt;
    },
    { settings: { 'muster.notifications': false } },
  );
  const keys = () => t.window.page.keyboard;
  const hasFocus = (field) => until(() => field.evaluate((element) => element === element.ownerDocument.activeElement));
  const act = async (chat: Conversation, message: string, action: string) => {
    await chat.message(message).last().hover();
    return chat.message(message).last().getByRole('button', { name: action });
  };
  let chat: Conversation;

  it('keeps an edited prompt while it scrolls away, and gives the focus back after the resend', async () => {
    chat = await t.window.open('Long');
    await (await act(chat, 'Prompt 59', 'Edit and Resend')).click();
    const field = chat.frame.getByRole('textbox', { name: 'Edited prompt' });
    await field.fill('Better');
    await chat.transcript.press('Home');
    await field.waitFor({ state: 'detached' });
    await chat.transcript.press('End');
    assert.equal(await field.inputValue(), 'Better');
    await field.press('Enter');
    await chat.replied('Echo: Better');
    await hasFocus(chat.composer);
  });

  it('finds text across bold and code, and in messages that come later', async () => {
    await chat.composer.press('Control+f');
    await chat.frame.getByRole('textbox', { name: 'Find in conversation' }).fill('it fails in sum');
    await chat.frame.getByText('1 of 1').waitFor();
    await eventually(async () =>
      assert.equal(await chat.frame.evaluate("String([...CSS.highlights.get('found')][0])"), 'It fails in sum'),
    );
    await chat.send('So it fails in sum');
    await chat.frame.getByText('1 of 3').waitFor();
    await chat.button('Close find').click();
  });

  it('makes one marker of a double click, takes a colour that begins like another, and filters markers by kind', async () => {
    await chat.transcript.press('End');
    await (await act(chat, 'Echo: Better', 'Add Checkpoint')).dblclick();
    await (await act(chat, 'Echo: So it', 'Add Marker')).click();
    await chat.frame.getByRole('radiogroup', { name: 'Kind' }).getByText('Bug').click();
    await chat.frame.getByRole('textbox', { name: 'Name' }).fill('Wrong sum');
    const colour = chat.frame.getByRole('textbox', { name: 'Other colour' });
    await colour.pressSequentially('blueviolet');
    assert.equal(await colour.inputValue(), 'blueviolet');
    await chat.button('Save').dblclick();
    await t.window.showMuster();
    await t.window.view('Markers').locator('.pane-header').click();
    await t.window.row('Wrong sum', 'Markers').waitFor();
    await t.window.view('Markers').getByText('2 markers').waitFor();
    await t.window.command('Muster: Filter Markers by Kind…');
    await t.window.pick('Show which kind of marker?', 'Bug');
    await t.window.row('Checkpoint', 'Markers').waitFor({ state: 'detached' });
    assert.equal(await t.window.row('Wrong sum', 'Markers').count(), 1);
  });

  it("keeps a marker's note when the same marker's form is saved in another window", async () => {
    const other = await t.workbench.openWindow();
    const there = await other.open('Long');
    // The new window may have restored the tab where it was scrolled to earlier.
    await there.transcript.press('End');
    const field = (where: Conversation, name: string) => where.frame.getByRole('textbox', { name, exact: true });
    const edit = async (where: Conversation) => {
      await where.frame.page().bringToFront();
      await where.message('Echo: So it').getByRole('button', { name: /sum/ }).click();
    };
    const save = async (where: Conversation, name: string, text: string) => {
      await where.frame.page().bringToFront();
      await field(where, name).fill(text);
      await where.button('Save').click();
    };
    const saved = (where: Conversation) => field(where, 'Note').waitFor({ state: 'detached' });
    for (const where of [there, chat]) await edit(where);
    await save(chat, 'Note', 'Mine').then(() => saved(chat));
    await save(there, 'Name', 'Bad sum').then(() => saved(there));
    await t.window.row('Bad sum', 'Markers').getByText('Mine').waitFor();
    for (const where of [there, chat]) await edit(where);
    await save(there, 'Note', 'Theirs').then(() => saved(there));
    await t.window.row('Bad sum', 'Markers').getByText('Theirs').waitFor();
    await save(chat, 'Note', 'Mine again');
    await chat.frame.getByText('changed elsewhere').waitFor();
    assert.equal(await field(chat, 'Note').inputValue(), 'Theirs\n\nMine again');
    await chat.button('Save').click();
    await other.page.close();
  });

  it("keeps a question's free text and the titles of background tabs through a reload, and takes a digit", async () => {
    const first = await t.window.newSession('Codex');
    await first.send('Behind');
    await first.replied('Echo: Behind');
    chat = await t.window.newSession('Claude Code');
    await chat.send('Colour');
    await chat.frame.getByRole('textbox', { name: 'Another answer' }).fill('Mauve');
    await t.window.reload();
    await t.window.tab('Behind').waitFor();
    await eventually(async () => {
      assert.deepEqual(await t.window.page.locator('.tabs-container .tab').allInnerTexts(), [
        'Long',
        'Behind',
        'Colour',
      ]);
      assert.equal(await t.window.page.locator('.monaco-breadcrumbs:visible').count(), 0);
    });
    chat = await t.window.conversation('Colour');
    assert.equal(await chat.frame.getByRole('textbox', { name: 'Another answer' }).inputValue(), 'Mauve');
    await chat.enter();
    for (const key of ['2', 'Enter']) await keys().press(key);
    await chat.frame.getByText('Which colour? Blue').waitFor();
    await chat.replied('Done.');
  });

  it('keeps an answer that is typed over the choices of a question', async () => {
    await chat.send('Colour');
    await chat.frame.getByRole('radio', { name: /Red/ }).waitFor();
    await t.window.command('Muster: Answer Request…');
    const field = t.window.page.locator('.quick-input-box input');
    await t.window.page.getByPlaceholder('Which colour?').fill('r');
    await eventually(async () =>
      assert.deepEqual(await t.window.page.locator('.quick-input-list .label-name').allInnerTexts(), [
        'Red',
        'Another Answer…',
      ]),
    );
    await t.window.pick('Which colour?', 'Another Answer…', 'Green');
    await t.window.page.locator('.quick-input-message').getByText("Press 'Enter' to confirm").waitFor();
    assert.equal(await field.evaluate((each) => each.selectionStart), 5);
    await field.press('Enter');
    await chat.frame.getByText('Which colour? Green').waitFor();
    await chat.status('Idle');
  });

  it('takes no digit on a request that defaults to no, and no Enter in the dialog, which has the warning', async () => {
    await chat.send('Danger');
    await chat.button('Deny').waitFor();
    await chat.enter();
    await hasFocus(chat.frame.locator('vscode-button', { hasText: 'Deny' }));
    await keys().press('1');
    await t.window.command('Muster: Answer Request…');
    const dialog = t.window.page.locator('.monaco-dialog-box');
    await dialog.getByText('This cannot be undone.').waitFor();
    await keys().press('Enter');
    await dialog.waitFor({ state: 'detached' });
    await chat.button('Deny').click();
    await chat.frame.locator('.outcome').getByText('Denied').waitFor();
    assert.ok(!fs.existsSync(path.join(t.sandbox.project, 'risky')));
  });
});
