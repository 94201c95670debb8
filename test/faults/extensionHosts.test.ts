import assert from 'node:assert/strict';
import fs from 'node:fs';
import fc from 'fast-check';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, isAlive, until } from '../support/until.ts';
import type { Window } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

const ROUNDS = Number(process.env.MUSTER_FAULT_ROUNDS ?? 2);
const SEED = Number(process.env.MUSTER_FAULT_SEED ?? 11);

describe('Kills of extension hosts', () => {
  const t = useWorkbench((sandbox) => new ClaudeFile(sandbox.project).turn('Shared').save(sandbox), {
    settings: { 'muster.notifications': false },
  });
  const hosts = () =>
    t.sandbox.processes().flatMap(({ pid, command }) => (command.includes('extensionHost') ? [pid] : []));

  it('lose nothing and run nothing twice, whichever extension host is killed while two windows work', async () => {
    const windows = [t.window, await t.workbench.openWindow(t.sandbox.project)];
    for (const window of windows) await window.open('Shared');
    const chatIn = (window: Window) => window.conversation('Shared');
    const prompts: string[] = [];
    let markers = 0;

    for (const [round, [victim, after]] of fc
      .sample(fc.noBias(fc.tuple(fc.nat(1), fc.constantFrom(3, 2, 1, 0, 3))), { seed: SEED, numRuns: ROUNDS })
      .entries()) {
      const [one, other] = await Promise.all(windows.map(chatIn));
      const [running, queued, draft] = [`@gate ${round}`, `Queued ${round}`, `Draft ${round}`];
      await one!.send(running);
      await other!.frame.locator('.message[aria-busy="true"]').waitFor();
      prompts.push(running);
      const steps = [
        async () => {
          await other!.send(`/marker bug Mark ${++markers}`);
          await other!.frame.locator('.chip').getByText(`Mark ${markers}`).waitFor();
        },
        async () => {
          await one!.send(queued);
          await one!.frame.getByRole('region', { name: 'Queued prompts' }).waitFor();
          prompts.push(queued);
        },
        () => one!.composer.fill(draft),
      ];
      for (const step of steps.slice(0, after)) await step();
      const [pid, hub] = [hosts()[victim]!, t.workbench.hubPid];
      process.kill(pid, 'SIGKILL');
      await until(() => !isAlive(pid), 'the extension host to die');

      t.sandbox.script.gate(String(round)).end(` Ended ${round}.`);
      for (const window of windows) {
        await eventually(async () => {
          // After a few crashes, VS Code restarts an extension host only on request.
          const restart = window.page.locator('.notifications-toasts').getByText('Restart Remote Extension Host');
          if (await restart.isVisible()) await restart.click();
          const chat = await chatIn(window);
          assert.ok(await chat.message(after > 1 ? `Echo: ${queued}` : `Ended ${round}.`).count());
          assert.equal(await chat.composer.inputValue(), after > 2 ? draft : '');
          assert.equal(await window.page.getByRole('tab', { name: 'Shared' }).count(), 1);
          assert.equal(await chat.frame.locator('.rail .pin').count(), markers);
        }, 60_000);
      }
      assert.deepEqual([t.sandbox.script.prompts, t.sandbox.agentPids().length, t.workbench.hubPid], [prompts, 1, hub]);
    }
  }).timeout(60_000 + ROUNDS * 90_000);

  it('let a turn finish through an update of the extension, and then hand over to the new hub', async () => {
    const chat = await t.window.conversation('Shared');
    await chat.send('@gate update');
    await chat.frame.locator('.message[aria-busy="true"]').waitFor();
    const old = t.workbench.hubPid;
    for (const file of fs.globSync(`${t.sandbox.root}/extensions/muster.*/dist/*.cjs`))
      fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(/(?<=version:")[\d.]+(?=",builtAt)/, '99.0.0'));
    await t.window.reload();
    await t.window.page.locator('.notifications-toasts').getByText('Muster was updated').waitFor();
    assert.ok(isAlive(old));
    t.sandbox.script.gate('update').end(' Still here.');
    await until(() => !isAlive(old) && t.workbench.hubPid !== old, 'the new hub');
    const after = await t.window.conversation('Shared');
    await after.replied('Holding. Still here.');
    await after.send('On the new version');
    await after.replied('Echo: On the new version');
  });
});
