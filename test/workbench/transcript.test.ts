import assert from 'node:assert/strict';
import { assertAccessible, THEMES, useTheme } from '../support/axe.ts';
import { HOSTILE, showcase } from '../support/showcase.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('The transcript', () => {
  const t = useWorkbench((sandbox) => {
    showcase(sandbox.project).save(sandbox);
    const long = new ClaudeFile(sandbox.project);
    for (let turn = 0; turn < 1500; turn++) {
      const tall = turn === 1490 ? `${'A tall card.\n\n'.repeat(120)}deep needle` : '';
      long.turn(
        `Prompt ${turn}.`,
        `Reply ${turn}. ${'Some more words. '.repeat((turn * 7) % 60)}${turn % 500 === 3 ? 'Needle' : ''}${tall}`,
      );
    }
    long.save(sandbox);
  });
  const press = (key: string) => t.window.page.keyboard.press(key);
  let chat: Conversation;

  const frames = () =>
    chat.frame.evaluate('new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))');
  /** The top of each message in view, by id. */
  const tops = (): Promise<Record<string, number>> =>
    chat.transcript.evaluate((element) => {
      const edge = element.getBoundingClientRect();
      const boxes = [...element.querySelectorAll('.message')].map((message) => [
        message.dataset.messageId,
        message.getBoundingClientRect(),
      ]);
      return Object.fromEntries(
        boxes
          .filter(([, box]) => box.bottom > edge.top && box.top < edge.bottom)
          .map(([id, box]) => [id, box.top - edge.top]),
      );
    });
  const below = () =>
    chat.transcript.evaluate((element) => element.scrollHeight - element.scrollTop - element.clientHeight);
  const inView = async (text: string) =>
    until(
      async () =>
        (await chat.message(text).first().getAttribute('data-message-id', { timeout: 1000 }))! in (await tops()),
      `"${text}" to be in view`,
    );
  const stillAt = (before: Record<string, number>, shift = 0) =>
    eventually(async () => {
      await frames();
      const now = await tops();
      const shared = Object.keys(before).filter((id) => id in now);
      assert.ok(shared.length > 0, 'no message is still in view');
      for (const id of shared)
        assert.ok(Math.abs(now[id]! - before[id]! - shift) <= 1, `moved by ${now[id]! - before[id]!} px, not ${shift}`);
    }, 5000);
  const wheel = async (deltaY: number) => {
    await chat.transcript.hover();
    await t.window.page.mouse.wheel(0, deltaY);
  };

  it('opens 3,000 messages at their end, with few rows mounted', async () => {
    chat = await t.window.open('Prompt 0.');
    await inView('Reply 1499.');
    assert.ok((await chat.frame.locator('.row').count()) < 50);
  });

  it('follows tokens, then holds to the pixel after a 10 px scroll while tokens and an approval arrive', async () => {
    const gate = t.sandbox.script.gate('scroll');
    await chat.send('@gate scroll');
    gate.say('\n\nA paragraph.'.repeat(8));
    await chat.frame.getByText('A paragraph.').nth(7).waitFor();
    await eventually(async () => assert.ok((await below()) < 2));
    await chat.send('@ask-run touch scrolled');
    await chat.frame.locator('.tray').waitFor();
    await frames();
    const before = await tops();
    await wheel(-10);
    await stillAt(before, 10);
    gate.end('\n\nAnother.'.repeat(30));
    await chat.button('Allow').waitFor();
    await stillAt(before, 10);
    await chat.button('Allow').click();
    await chat.status('Idle');
    await stillAt(before, 10);
    await chat.button('Jump to latest').click();
    await inView('Done.');
    await chat.button('Jump to latest').waitFor({ state: 'detached' });
  });

  it('moves by exactly what was scrolled, through a card taller than the view and as older pages arrive', async () => {
    for (let step = 0; step < 30; step++) {
      const before = await tops();
      await wheel(-400);
      await stillAt(before, 400);
    }
    const first = Number(await chat.frame.getByRole('slider').getAttribute('aria-valuenow'));
    assert.ok(first < 2940, `reached only message ${first}`);
  });

  it('never goes back down on PageUp', async () => {
    await chat.transcript.focus();
    const position = async () => Number(await chat.frame.getByRole('slider').getAttribute('aria-valuenow'));
    for (let step = 0, before = await position(); step < 8; step++, before = await position()) {
      await press('PageUp');
      await until(async () => (await position()) < before);
      await frames();
      assert.ok((await position()) < before);
    }
  });

  it('keeps its place through a tab switch and a reload', async () => {
    const before = await tops();
    await t.window.open('Every kind of card');
    await t.window.tab('Prompt 0.').click();
    await stillAt(before);
    await t.window.reload();
    chat = await t.window.conversation('Prompt 0.');
    await stillAt(before);
  });

  it('finds text that is not loaded, with a count, and shows the match itself', async () => {
    await chat.composer.focus();
    await press('Control+f');
    await chat.frame.locator('.find input:focus').fill('NEEDLE');
    await chat.frame.getByText('4 of 4').waitFor();
    await eventually(async () => {
      const [match, view] = [
        await chat.frame.getByText('deep needle').boundingBox(),
        await chat.transcript.boundingBox(),
      ];
      assert.ok(match!.y > view!.y && match!.y < view!.y + view!.height);
    });
    await press('Enter');
    await chat.frame.getByText('1 of 4').waitFor();
    await inView('Reply 3.');
    await press('Enter');
    await inView('Reply 503.');
    await press('Escape');
  });

  it('jumps by the rail, with the mouse or the keyboard', async () => {
    const rail = chat.frame.getByRole('slider', { name: 'Overview' });
    const { x, y, height } = (await rail.boundingBox())!;
    const { mouse } = t.window.page;
    await mouse.move(x + 10, y + height * 0.1);
    await mouse.down();
    await mouse.move(x + 10, y + height * 0.75, { steps: 8 });
    await mouse.up();
    await eventually(async () => assert.ok(Math.abs(Number(await rail.getAttribute('aria-valuenow')) - 2254) < 12));
    await press('Home');
    await inView('Prompt 0.');
    await press('End');
    await inView('Done.');
  });

  it('folds routine calls, colours output and code, and loads long output on demand', async () => {
    chat = await t.window.open('Every kind of card');
    await chat.frame.locator('.hljs-keyword').getByText('const').waitFor();
    await chat.frame.locator('.code').hover();
    await chat.button('Copy code').click();
    await eventually(async () => assert.equal(await t.window.clipboard(), 'const total = round(1); // cents'));
    await chat.transcript.press('Home');
    await chat.button('Read 2 files, made 1 search').click();
    await chat.message('b.js').getByRole('button').first().click();
    await chat.frame.getByText('contents of b').waitFor();
    const colours = await chat.frame
      .locator('.ansi')
      .evaluateAll((spans) => spans.map((span) => getComputedStyle(span).color));
    assert.equal(new Set(colours).size, 2);
    assert.equal(await chat.frame.getByText('the very end').count(), 0);
    await chat.button('Show All').click();
    await chat.frame.getByText('the very end').waitFor();
  });

  it('keeps hostile text as text', async () => {
    const requests: string[] = [];
    t.window.page.on('request', (request) => requests.push(request.url()));
    await chat.transcript.press('End');
    assert.equal(await chat.frame.locator('.prompt-text').last().textContent(), HOSTILE);
    await chat.frame.locator('.message-assistant').getByText('quit', { exact: true }).click();
    await frames();
    assert.deepEqual(
      [
        await chat.frame.evaluate('window.pwned'),
        await chat.frame.locator('.transcript :is(img, script)').count(),
        requests.filter((url) => url.includes('beacon')),
      ],
      [undefined, 0, []],
    );
    await t.window.tab('Every kind of card').waitFor();
  });

  it('has nothing serious for axe-core, in any theme', async () => {
    await t.window.page.setViewportSize({ width: 1280, height: 1700 });
    await chat.send('@ask-run touch axe');
    await chat.button('Allow').waitFor();
    await chat.send('A queued prompt');
    for (const theme of Object.keys(THEMES)) {
      await useTheme(t.window, chat.frame, theme);
      await assertAccessible(chat.frame);
    }
  });
});
