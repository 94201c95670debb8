import assert from 'node:assert/strict';
import fs from 'node:fs';
import type { Frame } from 'playwright-core';
import { assertAccessible, useTheme } from '../support/axe.ts';
import { withBeads } from '../support/beads.ts';
import { Client } from '../support/client.ts';
import { crowd } from '../support/crowd.ts';
import { fleet } from '../support/fleet.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('The inbox and the table', () => {
  const t = useWorkbench((sandbox) => sandbox.markRisky());
  let client: Client;
  let page: Frame;
  before(async () => {
    await t.window.showMuster();
    await until(() => t.workbench.hubPid);
    client = await Client.connect(t.sandbox, { storage: 'data/User/globalStorage/muster.muster' });
  });
  after(() => client.link.close());
  const keys = () => t.window.page.keyboard;
  const made = (name: string) => fs.existsSync(`${t.sandbox.project}/${name}`);
  const rowOf = (title: string) => [...client.rows.values()].find((row) => row.title === title)!;
  const waiting = async (title: string, prompt: string, agent = 'codex') => {
    await client.hub.createSession({ agent, title, prompt, workdir: t.sandbox.project }, {});
    await until(() => rowOf(title)?.wait);
  };
  const item = (title: string) => page.getByRole('option').filter({ hasText: title });
  const ready = (title: string) => page.locator('.detail:not(.new) h2').getByText(title, { exact: true }).waitFor();
  const pressOn = (title: string, key: string) => ready(title).then(() => keys().press(key));

  it('offer a first session while there is none', async () => {
    await t.window.command('Muster: Open Table');
    await (await t.window.webview('.overview')).getByRole('button', { name: 'New Session' }).click();
    await t.window.page.locator('.quick-input-widget').getByText('Claude Code').first().waitFor();
    await keys().press('Escape');
    await t.window.command('View: Close All Editors');
  });

  it('clear eight approvals with eight keys in one tab, and no key answers an item it was not meant for', async () => {
    const titles = [1, 2, 3, 4, 5, 6, 7, 8].map((number) => `Task ${number}`);
    for (const [index, title] of titles.entries()) await waiting(title, `@ask-run touch f${index + 1}`);
    assert.equal(await t.window.page.locator('.notification-toast').count(), 1);
    await t.window.page.locator('.statusbar').getByText('8 need you').click();
    page = await t.window.webview('.overview');
    await ready('Task 1');
    await assertAccessible(page);
    // The second key comes in the very frame in which the next item appears.
    await page.evaluate(`new MutationObserver((_, observer) => {
      if (document.querySelector('.detail h2')?.textContent !== 'Task 2') return;
      observer.disconnect();
      document.body.dispatchEvent(new KeyboardEvent('keydown', { key: '1', bubbles: true }));
    }).observe(document.body, { subtree: true, childList: true })`);
    await keys().down('1');
    await ready('Task 2');
    await keys().down('1');
    await keys().up('1');
    await waiting('Arrival', '@ask-run touch late');
    await item('Arrival').waitFor();
    assert.deepEqual([made('f1'), rowOf('Task 2').wait?.reason], [true, 'approval']);
    for (const title of titles.slice(1)) await pressOn(title, '1');
    await until(() => titles.every((_, index) => made(`f${index + 1}`)));
    await ready('Arrival');
    assert.equal(await t.window.page.locator('.tabs-container .tab').count(), 1);
  });

  it('deny with a reason, reply, and dismiss', async () => {
    await pressOn('Arrival', 'n');
    await keys().type('Use 1 of the others');
    await keys().press('Enter');
    await until(() => t.sandbox.script.requests.some((request) => request.includes('Use 1 of the others')));
    await until(() => rowOf('Arrival').wait?.reason === 'finished');
    await item('Task 3').click();
    await pressOn('Task 3', 'r');
    await keys().type('Then stop');
    await keys().press('Enter');
    await item('Task 3').getByText('Echo: Then stop').click();
    await pressOn('Task 3', 'd');
    await until(() => !rowOf('Task 3').wait);
    assert.ok(!made('late'));
  });

  it('run no key from words that have lost their field, and take an archiving back', async () => {
    await waiting('Elsewhere', '@ask-run touch never');
    await item('Elsewhere').click();
    await pressOn('Elsewhere', 'e');
    await page.getByRole('alert').getByText('It waits for an answer.').waitFor();
    await keys().press('n');
    await keys().type('Do not ');
    const { key, request } = rowOf('Elsewhere');
    await client.hub.act(key, 'answer', { requestId: request!.id, answer: { choice: request!.choices.at(-1)!.id } });
    await page.locator('.request').waitFor({ state: 'detached' });
    await keys().type('test it, delete mine');
    await keys().press('Escape');
    for (const words of ['delete the old one', 'else', 'exit']) {
      await item('Task 4').click();
      await ready('Task 4');
      await keys().type(words);
      await page.getByText('your typing is ignored').waitFor();
    }
    await item('Task 4').click();
    assert.deepEqual(
      [...client.rows.values()].filter(({ archived }) => archived),
      [],
    );
    await pressOn('Task 4', 'e');
    await page.getByText('Archived 1 session.').waitFor();
    await keys().press('Control+z');
    await page.getByText('Unarchived').or(item('Task 4')).first().waitFor();
    await until(() => !rowOf('Task 4').archived);
  });

  it('answer the same command together only when asked, and take no digit on a risky one', async () => {
    await waiting('Risky', '@ask-run touch risky', 'claude');
    for (const title of ['Twin A', 'Twin B', 'Twin C']) await waiting(title, '@ask-run echo x >> twins');
    await item('Twin C').waitFor();
    await t.window.command('Muster: Open Inbox');
    await pressOn('Risky', '1');
    await pressOn('Risky', 'j');
    await pressOn('Twin A', '1');
    await until(() => made('twins'));
    await page.getByText('2 sessions in this repository').waitFor();
    await pressOn('Twin B', 'Shift+A');
    await eventually(() => assert.equal(fs.readFileSync(`${t.sandbox.project}/twins`, 'utf8'), 'x\nx\nx\n'));
    await pressOn('Risky', 's');
    await page.getByRole('dialog', { name: 'Snooze' }).waitFor();
    await keys().press('s');
    await item('Risky').getByText('Snoozed').waitFor();
    await t.window.page
      .locator('.statusbar')
      .getByText(/needs? you/)
      .waitFor({ state: 'detached' });
    assert.ok(!made('risky'));
  });

  it('start many from a list, and act on many with one summary', async () => {
    await keys().press('Shift+S');
    await page.getByRole('textbox', { name: 'Prompts' }).fill('- @gate one\n- [x] Done already\n- Second job');
    await page.getByLabel('A worktree each').uncheck();
    await page.getByRole('combobox', { name: 'Agent' }).selectOption('Codex');
    await page.getByRole('combobox', { name: 'How many run at once' }).selectOption('1 at a time');
    await page.getByRole('button', { name: 'Start 2' }).click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await page.getByRole('button', { name: 'Table' }).click();
    const row = (text: string) => page.getByRole('row').filter({ hasText: text });
    await row('Second job').getByText('Queued').waitFor();
    await until(() => t.sandbox.script.prompts.includes('@gate one'));
    await assertAccessible(page);
    for (const text of ['@gate one', 'Task 1', 'Task 2']) await row(text).getByRole('checkbox').check();
    await keys().press('.');
    await page.getByRole('alert').getByText('Interrupted 1 of 3 sessions.').waitFor();
    await page.getByText('2 refused: No turn is running.').waitFor();
    await row('Second job').getByText('Echo: Second job').waitFor();
  });

  it('are in one tab, also if a reload left that in the background', async () => {
    await t.window.command('File: New Untitled Text File');
    await t.window.tab('Untitled').waitFor();
    await t.window.reload();
    await t.window.command('Muster: Open Table');
    page = await t.window.webview('.overview');
    await eventually(async () => assert.equal(await t.window.tab('Overview').count(), 1));
  });

  it('keep the order and the columns through a reload', async () => {
    await page.getByRole('button', { name: 'Title' }).click();
    await t.window.reload();
    page = await t.window.webview('.overview');
    await eventually(async () =>
      assert.deepEqual((await page.locator('.row:not(.head) .cell-title').allInnerTexts()).slice(0, 3), [
        '@gate one',
        'Arrival',
        'Elsewhere',
      ]),
    );
  });
});

describe('The map in the workbench', () => {
  const t = useWorkbench(
    (sandbox) => {
      const file = new ClaudeFile(sandbox.project, undefined, Date.now() - 3_600_000).turn('Export invoices');
      file.tool('Bash', { command: 'bd update p-1 --claim' });
      file.save(sandbox);
      withBeads(sandbox, [
        { id: 'p-1', title: '<img src=x> $(bug)', labels: ['human'] },
        { id: 'p-2', title: 'Later', status: 'blocked' },
      ]);
    },
    { settings: { 'muster.notifications': false } },
  );
  let map: Frame;
  const tile = (name: RegExp) => map.locator('.tiles').getByRole('button', { name });

  it('links a claimed bead, which then leads from Needs You to its conversation', async () => {
    await (await t.window.open('Export invoices')).button('Link to p-1').click();
    await t.window.page.locator('.quick-input-list').getByText('claimed by this session').click();
    await t.window.showMuster();
    await t.window.row('Export invoices').getByText('· p-1 ·').waitFor({ state: 'attached' });
    await t.window.command('View: Close All Editors');
    await t.window.row('<img src=x> $(bug)', 'Needs You').click();
    await t.window.conversation('Export invoices');
  });

  it('shows sessions live in their project with their task, and lineage by keyboard', async () => {
    const chat = await t.window.newSession('Claude Code');
    await chat.send('Plan the release');
    await chat.replied('Echo');
    await chat.send('/async --codex --title Deploy @ask-run touch x');
    await chat.card('Deploy').waitFor();
    await t.window.command('Muster: Open Map');
    map = await t.window.webview('.map');
    await tile(/^Export invoices Task .*p-1 <img src=x> \$\(bug\)/).waitFor();
    await map.getByText('1 open, 0 in progress, 1 blocked').waitFor({ state: 'attached' });
    await tile(/^Deploy Approval .*Codex/).press('k');
    await tile(/^Deploy.*Side work/).waitFor();
    await t.window.page.keyboard.press('j');
    await t.window.page.keyboard.press('Space');
    await map
      .getByRole('complementary')
      .getByText(/^Activity: approval/)
      .waitFor();
    await map.getByRole('button', { name: 'Set Purpose…' }).waitFor();
    await assertAccessible(map);
  });

  it('acts on no forged message from a page', async () => {
    const forged = [
      ['act', { key: 'x', action: 'remove' }],
      ['run', { action: 'workbench.action.terminal.new' }],
      ['run', { key: 'x', command: 'remove' }],
      ['startMany', { project: '/', agent: 'claude', prompts: ['x'], taskIds: [], worktrees: false, atOnce: 1 }],
      ['constructor', {}],
      ['openLink', { url: 'command:workbench.action.terminal.new' }],
      ['openSession', { key: '../x' }],
    ];
    for (const tab of ['Export invoices', 'Overview']) {
      if (tab !== 'Overview') await t.window.open(tab);
      else await t.window.tab(tab).click();
      const frame = await t.window.webview(tab === 'Overview' ? '.map' : '.transcript');
      const replies = await frame.parentFrame()!
        .evaluate(`Promise.all(${JSON.stringify(forged)}.map(([name, args], index) => new Promise((done) => {
        const page = document.querySelector('#active-frame').contentWindow;
        page.addEventListener('message', ({ data }) => data.call === 9000 + index && done(typeof data.error));
        window.__vscode_post_message__('onmessage', { message: { call: 9000 + index, name, args } });
      })))`);
      assert.deepEqual(
        replies,
        forged.map(() => 'string'),
      );
    }
  });

  it('rewinds, marks the past, and acts on the present', async () => {
    await map.getByRole('slider', { name: 'Time' }).press('Home');
    await map.getByText(/^The past/).waitFor();
    await tile(/^Deploy/).waitFor({ state: 'detached' });
    await tile(/^Export invoices/).click();
    await map.getByRole('button', { name: 'Open', exact: true }).click();
    await t.window.conversation('Export invoices');
    await t.window.tab('Overview').click();
    await map.getByRole('button', { name: 'Back to Now' }).click();
    await tile(/^Deploy/).waitFor();
    await map.getByRole('button', { name: 'Close Details' }).click();
  });

  it('shows 60 live sessions whole among 2,000, counted as in the status bar, in every theme', async () => {
    crowd(t.sandbox, 1940, 0);
    fleet(t.sandbox, 57);
    await t.window.command('Muster: Check Again');
    await until(async () => (await map.locator('.tile').count()) === 60);
    await map.getByRole('button', { name: /^legacy-cms \d+ stopped/ }).waitFor({ state: 'attached' });
    const cutOff = await map.evaluate(`[...document.querySelectorAll('.tile')].filter((tile) => {
      const word = tile.querySelector('.word');
      return tile.getBoundingClientRect().bottom > document.querySelector('main').getBoundingClientRect().bottom || word.scrollWidth > word.clientWidth;
    }).length`);
    assert.equal(cutOff, 0);
    const count = await map.locator('.chip.needsMe strong').innerText();
    await t.window.page.locator('.statusbar').getByText(`${count} need you`).waitFor();
    for (const kind of ['vscode-light', 'vscode-high-contrast', 'vscode-high-contrast-light', 'vscode-dark']) {
      await useTheme(t.window, map, kind);
      await assertAccessible(map);
    }
  });

  it('builds more tiles than fit in sight, and gives the keys to a selected one among the last', async () => {
    await map.getByRole('searchbox').fill('e');
    const tiles = map.locator('.tile');
    await until(async () => (await tiles.count()) >= 150 && !(await map.locator('.tiles > span').count()));
    const key = await tiles.last().getAttribute('data-key');
    await tiles.last().focus();
    await map.getByRole('button', { name: 'Table', exact: true }).click();
    await map.locator('.lines').waitFor();
    await map.getByRole('button', { name: 'Map', exact: true }).click();
    await map.locator(`.tile[data-key="${key}"]:focus`).waitFor();
    assert.ok(await map.locator('.tile:focus').evaluate((each) => each.getBoundingClientRect().bottom < innerHeight));
    const first = await tiles.first().getAttribute('data-key');
    await map.locator('.tile:focus').press('Home');
    await map.locator(`.tile[data-key="${first}"]:focus`).press('End');
    await map.locator(`.tile[data-key="${key}"]:focus`).waitFor();
    await map.getByRole('searchbox').fill('');
  });

  it('keeps the keys on the map as a fold opens and closes', async () => {
    await map.getByRole('button', { name: /^legacy-cms \d+ stopped/ }).press('Enter');
    await map.getByRole('region', { name: 'legacy-cms' }).locator('.tile:focus').waitFor();
    await map.getByRole('button', { name: 'Fold', exact: true }).press('Enter');
    await map.locator('.quiet :focus').getByText('legacy-cms').waitFor();
  });

  it('finds an archived session by the filter, and by a folder above only a project that has a namesake', async () => {
    await tile(/^Plan the release/).press('e');
    await tile(/^Plan the release/).waitFor({ state: 'detached' });
    await map.getByRole('searchbox').fill('work/billing');
    await until(async () => (await map.locator('.lane h2').allTextContents()).join() === 'billing(work)');
    await map.getByRole('searchbox').fill('home/project');
    await map.getByText('No session fits the filter.').waitFor();
    // Escape leaves the field, closes the notice, and clears the filter.
    await until(() => t.window.page.keyboard.press('Escape').then(() => map.locator('.tile').count()));
    await map.getByRole('searchbox').fill('plan the');
    await tile(/^Plan the release.*archived/).waitFor();
  });

  it('is replaced, once, when the extension host dies', async () => {
    process.kill(t.sandbox.processes().find(({ command }) => command.includes('extensionHost'))!.pid, 'SIGKILL');
    await until(() => map.isDetached(), 'the dead page to close');
    map = await t.window.webview('.overview');
    await map.getByRole('option').getByText('Deploy').waitFor();
    assert.equal(await t.window.tab('Overview').count(), 1);
  });
});
