import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs/promises';
import path from 'node:path';
import { eventually, isAlive, until } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('Work that lasts', () => {
  const t = useWorkbench(undefined, { settings: { 'muster.notifications': false } });
  const toast = (text: string | RegExp) => t.window.page.locator('.notifications-toasts').getByText(text);
  const dialogButton = (name: string) => t.window.page.locator('.monaco-dialog-box').getByRole('button', { name });
  const queue = () => chat.frame.getByRole('region', { name: 'Queued prompts' });
  let chat: Conversation;

  async function hold(gate: string) {
    await chat.send(`@gate ${gate}`);
    await chat.frame.locator('.message[aria-busy="true"]').waitFor();
  }

  it('keeps a queued prompt and its edit waiting, through a reload', async () => {
    await t.window.showMuster();
    chat = await t.window.newSession('Claude Code');
    await chat.send('Lasting');
    await chat.replied('Echo: Lasting');
    await hold('edit');
    await chat.send('Half');
    await chat.button('Edit queued prompt').click();
    await queue().getByRole('textbox').fill('Whole');
    t.sandbox.script.gate('edit').end();
    await t.window.view('Needs You').getByText('Paused · ').waitFor();
    await t.window.reload();
    chat = await t.window.conversation('Lasting');
    assert.equal(await queue().getByRole('textbox').inputValue(), 'Whole');
    await chat.enter('Queued prompt');
    await chat.replied('Echo: Whole');
    assert.equal(await chat.composer.inputValue(), '');
  });

  it('shows an archived session while it waits', async () => {
    const go = path.join(t.sandbox.project, 'go');
    execFileSync('mkfifo', [go]);
    await chat.send('@run cat go ;; @ask-run touch archived');
    await chat.frame.locator('.message-tool').waitFor();
    await t.window.command('Muster: Archive');
    await t.window.row('Lasting').waitFor({ state: 'detached' });
    await fs.writeFile(go, '');
    await t.window.row('Lasting').waitFor();
    await t.window.row('Lasting', 'Needs You').waitFor();
  });

  it('lets that request be answered after the editor has quit, and the queue goes on', async () => {
    await chat.send('Behind it');
    await queue().waitFor();
    const hub = t.workbench.hubPid;
    t.workbench = await t.workbench.restart(() =>
      until(() => !t.sandbox.processes().some(({ command }) => command.includes('extensionHost'))),
    );
    t.window = await t.workbench.openWindow();
    await t.window.showMuster();
    chat = await t.window.open('Lasting');
    await chat.button('Allow').click();
    await chat.replied('Echo: Behind it');
    assert.equal(t.workbench.hubPid, hub);
  });

  it('gives back a prompt that was sent while the extension host was gone', async () => {
    const hosts = t.sandbox.processes().filter(({ command }) => command.includes('extensionHost'));
    for (const { pid } of hosts) process.kill(pid, 'SIGSTOP');
    await chat.send('Into the void');
    for (const { pid } of hosts) process.kill(pid, 'SIGKILL');
    await eventually(async () => {
      chat = await t.window.conversation('Lasting');
      assert.ok(await chat.frame.getByText('was not sent').count());
    }, 60_000);
    assert.equal(await chat.composer.inputValue(), 'Into the void');
    await chat.enter();
    await chat.replied('Echo: Into the void');
  });

  it('offers to continue the turns that a crash cut off', async () => {
    await hold('crash');
    await chat.send('After the crash');
    await queue().waitFor();
    for (const pid of [t.workbench.hubPid, ...t.sandbox.agentPids()]) process.kill(pid, 'SIGKILL');
    await toast('1 turn was interrupted').waitFor();
    await toast('Continue All').click();
    await t.window.quickItem('Lasting').waitFor();
    await t.window.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
    await chat.replied('Echo: After the crash');
  });

  it('stops all sessions, and ends by force only one that does not respond', async () => {
    await hold('hung');
    const [pid] = t.sandbox.agentPids();
    process.kill(pid, 'SIGSTOP');
    await t.window.command('Muster: Stop All Sessions');
    await dialogButton('Stop All').click();
    await toast(/Could not stop "Lasting"/).waitFor();
    await t.window.view('Needs You').getByText('No response · ').waitFor();
    assert.ok(isAlive(pid));
    await t.window.command('Notifications: Clear All Notifications');
    await chat.button('End Process…').click();
    await dialogButton('End Process').click();
    await chat.status('Stopped');
    assert.ok(!isAlive(pid));
  });
});
