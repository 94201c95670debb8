import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { RELEASE } from '../../scripts/lib/release.ts';
import { isAlive, until } from '../support/until.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('An update from the last release', () => {
  const t = useWorkbench(undefined, {
    install: [`${RELEASE}/muster.vsix`],
    settings: { 'muster.notifications': false },
  });

  /** Whether the browser has stored the copy of markers that lies in globalState. */
  const hasCopy = () =>
    t.window.page.evaluate(`new Promise((resolve) => {
      indexedDB.open('vscode-web-state-db-global').onsuccess = ({ target: { result: db } }) => {
        db.transaction('ItemTable').objectStore('ItemTable').get('muster.muster').onsuccess = ({ target }) => {
          db.close();
          resolve(/"records"/.test(target.result));
        };
      };
    })`);

  it("lets the old hub finish its turn and its queue, and keeps the tab, the draft and globalState's markers", async () => {
    let chat = await t.window.newSession('Claude Code');
    await chat.send('Before');
    await chat.replied('Echo: Before');
    await chat.send('/marker decision Kept');
    await until(hasCopy);
    await chat.send('@gate update');
    await chat.frame.locator('.message[aria-busy="true"]').waitFor();
    await chat.send('Queued');
    await chat.composer.fill('A draft');
    await until(() => fs.readFileSync(path.join(t.workbench.storage, 'muster.db-wal')).includes('A draft'));
    const old = t.workbench.hubPid;

    t.workbench = await t.workbench.restart(undefined, { install: ['muster.vsix'] });
    t.window = await t.workbench.openWindow();
    await t.window.showMuster();
    await t.window.page.locator('.notifications-toasts').getByText('Muster was updated').waitFor();
    assert.ok(isAlive(old));
    t.sandbox.script.gate('update').end(' Still here.');
    await until(() => !isAlive(old) && t.workbench.hubPid !== old, 'the new hub');
    chat = await t.window.open('Before');
    await chat.replied('Holding. Still here.');
    await chat.replied('Echo: Queued');
    await chat.frame.locator('.chip').getByText('Kept').waitFor();
    assert.equal(await chat.composer.inputValue(), 'A draft');
    await chat.send('After');
    await chat.replied('Echo: After');
    assert.deepEqual(t.sandbox.script.prompts, ['Before', '@gate update', 'Queued', 'After']);
  });

  it('restores its markers from that globalState alone', async () => {
    const hub = t.workbench.hubPid;
    t.workbench = await t.workbench.restart(async () => {
      process.kill(hub);
      await until(() => !isAlive(hub));
      for (const file of fs.globSync(`${t.workbench.storage}/muster.db*`)) fs.rmSync(file);
    });
    t.window = await t.workbench.openWindow();
    await t.window.showMuster();
    await (await t.window.open('Before')).frame.locator('.chip').getByText('Kept').waitFor();
  });
});
