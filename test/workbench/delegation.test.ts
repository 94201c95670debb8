import assert from 'node:assert/strict';
import fs from 'node:fs';
import { assertAccessible } from '../support/axe.ts';
import { calling, delegating } from '../support/delegating.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { until } from '../support/until.ts';
import type { Conversation } from '../support/window.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('Delegating and consulting in the workbench', () => {
  const t = useWorkbench(
    (sandbox) => {
      const earlier = new ClaudeFile(sandbox.project).turn('Choose a database', 'We take SQLite');
      earlier.save(sandbox);
      const tasks = ['One', 'Two', 'Unwanted', 'Three'].map((name) => ({
        title: name,
        prompt: `Do ${name}`,
        agent: 'codex',
        worktree: name === 'Two',
      }));
      const steps = {
        Split: `${delegating(...tasks)}\n${calling('wait_for_sessions')}`,
        'Do One': '@gate one',
        'Do Two': '@ask-run echo two > two.txt',
        Follow: calling('read_session', { id: earlier.sessionId }),
      };
      sandbox.script.translate = (prompt) =>
        Object.entries(steps).find(([start]) => prompt.startsWith(start))?.[1] ?? prompt;
    },
    { settings: { 'muster.notifications': false } },
  );
  const reached = (text: string) => t.sandbox.script.requests.some((request) => request.includes(text));
  let chat: Conversation;

  it('starts the ticked tasks after one approval, shows them as a group, and lands their work', async () => {
    await t.window.newSession('Claude Code').then((blank) => blank.send('Split the work'));
    chat = await t.window.conversation('Split the work');
    await chat.frame.getByRole('checkbox', { name: /^Unwanted .*Codex in / }).uncheck();
    await assertAccessible(chat.frame);
    await chat.button('Allow').click();
    await chat.status('Waiting for 2 tasks');
    await chat.card('Two').getByRole('button', { name: 'Answer…' }).click();
    await chat.card('Two').getByRole('button', { name: 'Allow', exact: true }).click();
    await chat.frame.getByText('2 of 3 tasks finished').waitFor();
    await assertAccessible(chat.frame);
    t.sandbox.script.gate('one').end();
    await chat.replied('Done.');
    assert.deepEqual(['Holding. Released.', 'two.txt (added', 'Echo: Do Three'].map(reached), [true, true, true]);
    await chat.button('Land All…').click();
    await t.window.quickItem('Squash').click();
    await until(() => fs.existsSync(`${t.sandbox.project}/two.txt`));
    await chat.card('Three').getByRole('button', { name: 'Three', exact: true }).click();
    const task = await t.window.conversation('Three');
    await task.message('From a Claude Code session').getByRole('button', { name: 'Split the work' }).click();
    await t.window.conversation('Split the work');
  });

  it('completes a session after @, shares it only once sent, and withdraws it', async () => {
    const chip = chat.frame.getByRole('group', { name: 'What this session may read' });
    await chat.composer.fill('Follow @datab');
    await chat.frame.getByRole('option', { name: /^Choose a database/ }).waitFor();
    await chat.enter();
    await chip.getByText('Choose a database').waitFor();
    assert.equal(await chat.composer.inputValue(), 'Follow @[Choose a database] ');
    await chat.composer.fill('Follow');
    await chip.waitFor({ state: 'detached' });
    await chat.send('Follow @[Choose a database]');
    await until(() => reached('We take SQLite'));
    assert.equal(await chat.frame.locator('.prompt-text').last().innerText(), 'Follow @Choose a database');
    await assertAccessible(chat.frame);
    await chat.status('Idle');
    await chat.button('Withdraw Choose a database').click();
    await chat.send('Follow again');
    await chat.frame.getByText('Let it read another session?').waitFor();
  });
});
