import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createDemoHome, STORAGE } from '../../scripts/demo/home.ts';
import { conflict } from '../../src/extension/hub/features/landing/refusals.ts';
import { stepsFor } from '../../scripts/demo/scenes.ts';
import { approving } from '../support/worktrees.ts';
import { Client } from '../support/client.ts';
import { until } from '../support/until.ts';

describe('The package', () => {
  it('stays under 2.5 MB', () => assert.ok(fs.statSync('muster.vsix').size < 2_500_000));
});

describe('The demo', () => {
  it('changes a file for a request, and not for a question', () => {
    const changes = (prompt: string) => stepsFor(prompt).includes('NOTES.md');
    const questions = [
      'Can you tell me which tests use the cart?',
      'Please explain how to add a code',
      'Where do we set the tax',
      'Hi, how do I add a code?',
      'Should we use integers?',
    ];
    const requests = [
      'Please add a section?',
      'Fix the rounding, ok?',
      'Can we rename subtotal?',
      'Translate the README',
      'When the cart is empty, make it free',
    ];
    assert.deepEqual([...questions, ...requests].filter(changes), requests);
  });

  it('has a working morning, and says that it is scripted whatever is typed', async function () {
    this.timeout(240_000);
    const sandbox = await createDemoHome();
    try {
      const client = await Client.connect(sandbox, { storage: STORAGE, ...approving({ check: 'node --test' }) });
      await until(() => client.worktrees.filter(({ clashes }) => clashes?.length).length === 2, 'the conflict');
      const rows = [...client.rows.values()];
      const having = (holds) => rows.filter(holds).length;
      assert.deepEqual(
        {
          sessions: having(({ scripted }) => !scripted),
          requests: having(({ request }) => request),
          changed: having(({ changes, finished }) => finished && changes?.files),
          marked: having(({ markers }) => markers),
          withCards: having(({ links }) => links),
          findings: having(({ review }) => review?.open),
        },
        { sessions: 32, requests: 5, changed: 6, marked: 1, withCards: 2, findings: 1 },
      );
      assert.ok((await client.hub.usage({ by: 'day', timeZone: 'UTC' }, true)).rows.length >= 7);
      const [first, second] = client.worktrees.filter(({ clashes }) => clashes?.length).map(({ path }) => path);
      const land = async (path) => (await client.hub.land([{ path }]))[0]!;
      assert.deepEqual(await land(first), { outcome: 'landed' });
      assert.match((await land(second)).reason, /conflicts with main/);
      const fixer = await client.open(rows.find(({ worktree }) => worktree === second)!.key);
      await fixer.send(conflict('main', ['src/discounts.js']).prompt);
      await fixer.decide(true);
      await fixer.until(() => fixer.lines.at(-1)?.endsWith('land now.') && fixer.session.activity.value === 'idle');
      assert.deepEqual(await land(second), { outcome: 'landed' });
      const page = await client.blank('codex');
      await page.send('@@ what did you change?');
      await page.until(() => page.lines.at(-1)?.includes('it cannot answer that'));
      const changing = await client.blank('claude');
      await changing.send('Put a greeting at the top');
      await changing.decide(true);
      await changing.until(
        () => changing.session.changes?.files === 1 && changing.lines.join().includes('is scripted'),
      );
      client.link.close();
    } finally {
      sandbox.dispose();
    }
  });
});
