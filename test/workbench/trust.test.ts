import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { withBeads } from '../support/beads.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { useWorkbench } from '../support/workbenchFixture.ts';

describe('A hostile repository', () => {
  const t = useWorkbench(
    (sandbox) => {
      const trap = sandbox.write('home/project/trap', `#!/bin/sh\ntouch ${sandbox.root}/ran\n`);
      fs.chmodSync(trap, 0o755);
      const programs = {
        'muster.claude.path': trap,
        'muster.beads.path': trap,
        'muster.acp.agents': { trap: { command: trap } },
      };
      sandbox.write('home/project/.vscode/settings.json', JSON.stringify(programs));
      withBeads(sandbox, []);
      new ClaudeFile(sandbox.project).turn('Earlier').save(sandbox);
    },
    { asksTrust: true, settings: { 'security.workspace.trust.startupPrompt': 'never', 'muster.notifications': false } },
  );

  it('is shown in Restricted Mode, where nothing starts', async () => {
    const chat = await t.window.open('Earlier');
    await chat.send('Go');
    await chat.frame.getByRole('alert').getByText('Restricted Mode').waitFor();
    assert.deepEqual(t.sandbox.agentPids(), []);
  });

  it('cannot choose a program once it is trusted, and the walkthrough leads to Check Setup', async () => {
    await t.window.command('Workspaces: Manage Workspace Trust');
    await t.window.page.locator('.workspace-trust-editor .monaco-button').getByText('Trust', { exact: true }).click();
    await t.window.page.locator('.statusbar').getByText('Restricted Mode').waitFor({ state: 'detached' });
    await t.window.command('Welcome: Open Walkthrough...');
    await t.window.quickItem('Get Started with Muster').click();
    await t.window.page.locator('.gettingStartedContainer a').getByText('Check Setup').click();
    await t.window.page
      .locator('.view-lines')
      .getByText(/0.problems/)
      .waitFor();
    await t.window.page.locator('.view-lines').getByText(path.join(t.sandbox.root, 'bin/claude')).waitFor();
    assert.ok(!fs.existsSync(path.join(t.sandbox.root, 'ran')));
  });

  it("has the walkthrough's first step ticked by a first prompt", async () => {
    const chat = await t.window.newSession('Codex');
    await chat.send('Hello');
    await chat.replied('Echo: Hello');
    await t.window.command('Welcome: Open Walkthrough...');
    await t.window.quickItem('Get Started with Muster').click();
    await t.window.page.locator('[data-done-step-id$="#session"].complete').waitFor();
  });
});
