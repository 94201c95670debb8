import assert from 'node:assert/strict';
import type { Frame } from 'playwright-core';
import { assertAccessible } from '../support/axe.ts';
import { withBeads } from '../support/beads.ts';
import { crowd } from '../support/crowd.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { until } from '../support/until.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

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
  const disc = (name: RegExp) => map.getByRole('application').getByRole('button', { name });
  const shot = (name: string) => t.window.page.screenshot({ path: `.cache/map-${name}.png`, animations: 'disabled' });

  it('links a claimed bead, which then leads from Needs You to its conversation', async () => {
    await (await t.window.open('Export invoices')).button('Link to p-1').click();
    await t.window.page.locator('.quick-input-list').getByText('claimed by this session').click();
    await t.window.showMuster();
    await t.window.row('Export invoices').getByText('· p-1 ·').waitFor({ state: 'attached' });
    await t.window.command('View: Close All Editors');
    await t.window.row('<img src=x> $(bug)', 'Needs You').click();
    await t.window.conversation('Export invoices');
  });

  it('draws sessions live around their project and task, and works by keyboard', async () => {
    const chat = await t.window.newSession('Claude Code');
    await chat.send('Plan the release');
    await chat.replied('Echo');
    await chat.send('/async --codex --title Deploy @ask-run touch x');
    await chat.card('Deploy').waitFor();
    await t.window.command('Muster: Open Map');
    map = await t.window.webview('.map');
    await disc(/^Deploy, Codex, Needs approval/).waitFor();
    await map
      .getByRole('group', { name: 'p-1 <img src=x> $(bug)' })
      .getByRole('button', { name: /^Export invoices.*Needs you/ })
      .waitFor();
    await map.getByText('1 open, 0 in progress, 1 blocked').waitFor();
    assert.equal(await map.locator('.edge-async').count(), 1);
    await disc(/^Deploy/).press('PageDown');
    await t.window.page.keyboard.press('PageUp');
    await t.window.page.keyboard.press('Enter');
    await map
      .getByRole('complementary')
      .getByText(/^Activity: approval/)
      .waitFor();
    await assertAccessible(map);
    await shot('few');
  });

  it('acts on no forged message from a page', async () => {
    const forged = [
      ['act', { key: 'x', action: 'remove' }],
      ['run', { action: 'workbench.action.terminal.new' }],
      ['constructor', {}],
      ['openLink', { url: 'command:workbench.action.terminal.new' }],
      ['openSession', { key: '../x' }],
    ];
    for (const tab of ['Export invoices', 'Map']) {
      if (tab !== 'Map') await t.window.open(tab);
      else await t.window.tab(tab).click();
      const frame = await t.window.webview(tab === 'Map' ? '.map' : '.transcript');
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
    await disc(/^Deploy/).waitFor({ state: 'detached' });
    await disc(/^Export invoices/).click();
    await shot('past');
    await map.getByRole('button', { name: 'Open', exact: true }).click();
    await t.window.conversation('Export invoices');
    await t.window.tab('Map').click();
    await map.getByRole('button', { name: 'Back to Now' }).click();
    await disc(/^Deploy/).waitFor();
    await map.getByRole('button', { name: 'Close Details' }).click();
  });

  it('folds 5,000 sessions to 300, and finds an archived one by the filter', async () => {
    crowd(t.sandbox, 4997, 297);
    await t.window.command('Muster: Check Again');
    await map.getByText('300 sessions, 4,700 older').waitFor();
    await shot('crowd');
    await disc(/^Plan the release/).click();
    await map.getByRole('button', { name: 'Archive', exact: true }).click();
    await disc(/^Plan the release/).waitFor({ state: 'detached' });
    await map.getByRole('searchbox').fill('plan the');
    await disc(/^Plan the release.*archived/).waitFor();
  });

  it('is replaced, once, when the extension host dies', async () => {
    process.kill(t.sandbox.processes().find(({ command }) => command.includes('extensionHost'))!.pid, 'SIGKILL');
    await until(() => map.isDetached(), 'the dead page to close');
    map = await t.window.webview('.map');
    await disc(/^Deploy, Codex, Needs approval/).waitFor();
    assert.equal(await t.window.tab('Map').count(), 1);
  });
});
