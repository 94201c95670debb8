import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { eventually } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('The composer and requests, by keyboard', () => {
  const t = useWorkbench((sandbox) => sandbox.write('home/project/src/cart.js', 'one\ntwo\nthree\n'));
  const press = (key: string) => t.window.page.keyboard.press(key);
  const type = (text: string) => t.window.page.keyboard.type(text);
  const holds = (text: string) => eventually(async () => assert.equal(await chat.composer.inputValue(), text));
  let chat: Conversation;

  before(async () => {
    chat = await t.window.newSession('Claude Code');
    await chat.send('First');
    await chat.replied('Echo: First');
  });

  it('breaks a line on Shift+Enter, sends on Enter, and recalls on Up', async () => {
    await type('a');
    await press('Shift+Enter');
    await type('b');
    await holds('a\nb');
    await press('Enter');
    await chat.replied('Echo: a');
    await press('ArrowUp');
    await holds('a\nb');
    await press('Control+Home');
    await press('ArrowUp');
    await holds('First');
    await chat.composer.fill('');
  });

  it('takes the Enter that confirms an IME conversion as only that, in every field', async () => {
    const devtools = await t.workbench.browser.newCDPSession(t.window.page);
    const compose = async () => {
      await devtools.send('Input.imeSetComposition', { text: 'にほん', selectionStart: 3, selectionEnd: 3 });
      await devtools.send('Input.dispatchKeyEvent', {
        type: 'rawKeyDown',
        key: 'Enter',
        code: 'Enter',
        windowsVirtualKeyCode: 229,
      });
      await devtools.send('Input.insertText', { text: '日本' });
    };
    await chat.composer.focus();
    await compose();
    await holds('日本');
    await t.window.command('Muster: Add Marker');
    const name = chat.frame.locator('input[aria-label="Name"]:focus');
    await name.waitFor();
    await compose();
    assert.equal(await name.inputValue(), '日本');
    const stays = async (field: string, value = '日本') => {
      const box = chat.frame.getByRole('textbox', { name: field });
      await box.fill('');
      await compose();
      assert.equal(await box.inputValue(), value);
      await press('Escape');
    };
    await stays('Note');
    await chat.button('Find').click();
    await stays('Find in conversation');
    await chat.frame.locator('.message-user').last().hover();
    await chat.button('Edit and Resend').click();
    await stays('Edited prompt');
    await chat.send('@ask-run touch ime');
    const reason = chat.frame.getByRole('textbox', { name: /^Reason/ });
    await reason.focus();
    await compose();
    assert.equal(await reason.inputValue(), '日本');
    await press('Enter');
    await chat.replied('Done.');
    assert.deepEqual(
      [
        t.sandbox.script.prompts.includes('日本'),
        t.sandbox.script.requests.at(-1)!.includes('日本'),
        await chat.frame.locator('.chips').count(),
      ],
      [false, true, 0],
    );
  });

  it('answers a request and a question without the mouse', async () => {
    await chat.send('@ask-run touch keyed ;; @question ;; @say Answered');
    await chat.button('Always Allow').waitFor();
    const [allow, send] = await Promise.all(
      ['Allow', 'Send'].map((name) =>
        chat.button(name).evaluate((button) => {
          const { backgroundColor, fontFamily } = getComputedStyle((button.getRootNode() as ShadowRoot).host ?? button);
          return [backgroundColor, fontFamily];
        }),
      ),
    );
    assert.deepEqual(allow, send);
    await press('Enter');
    await press('1');
    await chat.frame.getByRole('radio', { name: /Red/ }).waitFor();
    await chat.frame.locator('textarea:focus').waitFor();
    for (const key of ['Enter', 'ArrowDown', 'Enter']) await press(key);
    await chat.replied('Answered');
    await chat.message('Which colour? Blue').waitFor();
    assert.ok(fs.existsSync(path.join(t.sandbox.project, 'keyed')));
  });

  it('keeps queued prompts through a reload, pauses them on Escape, and runs each once', async () => {
    await chat.send('@gate queue');
    await chat.message('Holding.').waitFor();
    for (const text of ['Queued one', 'Queued two', 'Queued three']) await chat.send(text);
    await chat.frame.locator('.tray li').nth(2).waitFor();
    await type('Still typing');
    await holds('Still typing');
    await t.window.reload();
    chat = await t.window.conversation('First');
    await holds('Still typing');
    await chat.button('Remove queued prompt').nth(1).click();
    await chat.button('Edit queued prompt').first().click();
    await chat.enter('Queued prompt', 'Queued 1');
    await chat.frame.locator('.composer textarea:focus').waitFor();
    await press('Escape');
    await chat.message('Interrupted').waitFor();
    await holds('Still typing');
    await chat.button('Resume').click();
    await chat.replied('Echo: Queued three');
    assert.deepEqual(
      t.sandbox.script.prompts.filter((prompt) => prompt.startsWith('Queued')),
      ['Queued 1', 'Queued three'],
    );
  });

  it("completes the agent's commands and the project's files", async () => {
    await chat.composer.fill('');
    await type('/comp');
    await chat.frame.getByRole('option', { name: /^\/compact/, selected: true }).waitFor();
    await press('Tab');
    await holds('/compact ');
    await chat.composer.fill('请看，@crt');
    await chat.frame.getByRole('option', { name: 'src/cart.js' }).waitFor();
    await press('Enter');
    await holds('请看， @src/cart.js ');
    await chat.composer.fill('');
    await type('Look at @crt');
    await chat.frame.getByRole('option', { name: 'src/cart.js' }).waitFor();
    await press('Enter');
    await holds('Look at @src/cart.js ');
  });

  it('undoes and redoes a completion and a send', async () => {
    await press('Control+z');
    await holds('Look at @crt');
    await press('Control+Shift+z');
    await holds('Look at @src/cart.js ');
    await chat.send('Sent too soon');
    await chat.replied('Echo: Sent too soon');
    await press('Control+z');
    await holds('Sent too soon');
    await press('Control+z');
    await holds('Look at @src/cart.js ');
  });

  it('sends a pasted image, and refuses one that is too large', async () => {
    const paste = (bytes?: number) =>
      chat.composer.evaluate(async (element, size) => {
        const canvas = new OffscreenCanvas(40, 30);
        canvas.getContext('2d').fillRect(0, 0, 40, 30);
        const clipboardData = new DataTransfer();
        clipboardData.items.add(
          new File([size ? new Uint8Array(size) : await canvas.convertToBlob()], 'a.png', { type: 'image/png' }),
        );
        element.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
      }, bytes);
    await paste(6_000_000);
    await chat.frame.getByRole('alert').getByText('the limit is 5 MB').waitFor();
    await holds('Look at @src/cart.js ');
    await paste();
    await chat.frame.getByAltText('Attached image 1').waitFor();
    await chat.send('With a picture');
    await chat.replied('Echo: With a picture');
    await eventually(async () =>
      assert.equal(
        await chat
          .message('With a picture')
          .locator('img')
          .evaluate((image) => image.naturalWidth),
        40,
      ),
    );
  });

  it('edits and resends a prompt, saying what happens to files', async () => {
    const prompt = chat.frame.locator('.message-user').last();
    await prompt.hover();
    await prompt.getByRole('button', { name: 'Edit and Resend' }).click();
    await chat.frame.getByText('There are no files to restore').waitFor();
    await chat.frame.getByRole('textbox', { name: 'Edited prompt' }).fill('Second thoughts');
    await press('Enter');
    await chat.replied('Echo: Second thoughts');
    await chat.message('With a picture').first().waitFor({ state: 'detached' });
  });

  it('opens a reference, adds a selection, and shows an edit in the diff editor', async () => {
    await chat.send('@say See src/cart.js:2 there');
    await chat.frame.getByRole('link', { name: 'src/cart.js:2' }).click();
    await t.window.page.getByText('Ln 2, Col 1').waitFor();
    await press('Shift+End');
    await t.window.command('Muster: Add Selection to Conversation');
    await holds('src/cart.js:2\n```javascript\ntwo\n```\n');

    const file = path.join(t.sandbox.project, 'src/cart.js');
    await chat.send(`@read ${file} ;; @edit ${file} two 2`);
    await chat.frame.locator('.request').getByRole('button', { name: 'Open Diff' }).click();
    await t.window.tab('cart.js (proposed edit)').waitFor();
    await eventually(async () =>
      assert.deepEqual(
        await t.window.page
          .locator('.monaco-diff-editor .editor.modified .view-lines:not(.line-delete) .view-line')
          .allTextContents(),
        ['one', '2', 'three', ''],
      ),
    );
    await chat.button('Allow').click();
    await chat.status('Idle');
  });

  it('changes the mode, renames the session and exports it', async () => {
    await chat.frame.getByRole('combobox', { name: 'Permission mode' }).selectOption('Plan');
    await eventually(async () =>
      assert.equal(await chat.frame.getByRole('combobox', { name: 'Permission mode' }).inputValue(), 'plan'),
    );
    await chat.send('/rename  A better name');
    await t.window.tab('A better name').waitFor();
    await chat.button('Session Actions…').click();
    await t.window.pick('A better name', 'Export as Markdown');
    await t.window.page.locator('.view-line').getByText('# A better name').waitFor();
  });
});
