import fs from 'node:fs';
import path from 'node:path';
import { fleet } from '../../test/support/fleet.ts';
import { spendingHistory } from '../../test/support/spending.ts';
import type { Conversation } from '../../test/support/window.ts';
import { Workbench } from '../../test/support/workbench.ts';
import { createDemoHome, PRICES } from './home.ts';
import { type Scene, SCENES } from './scenes.ts';

const SETTINGS = {
  'workbench.editor.limit.enabled': false,
  'comments.openView': 'never',
  'breadcrumbs.enabled': false,
  'editor.minimap.enabled': false,
  'muster.notifications': false,
  'muster.prices': PRICES,
};

const IN_WALKTHROUGH = ['request', 'inbox', 'conversation', 'changes', 'worktrees'];

const prefer = (family: string, font: string): string =>
  `<match><test name="family"><string>${family}</string></test><edit name="family" mode="prepend" binding="strong"><string>${font}</string></edit></match>`;

const sandbox = await createDemoHome();
// Where they are installed, these are closer to a desktop's fonts than a bare server's are.
sandbox.write(
  'home/.config/fontconfig/fonts.conf',
  `<fontconfig>${['system-ui', 'sans', 'sans-serif'].map((family) => prefer(family, 'Inter')).join('')}${prefer('monospace', 'JetBrains Mono')}</fontconfig>`,
);
const workbench = await Workbench.start(sandbox, { settings: SETTINGS, viewport: { width: 1280, height: 860 } });
try {
  const window = await workbench.openWindow();
  const shoot = async (name: string): Promise<void> => {
    await window.command('Notifications: Clear All Notifications');
    await window.page.mouse.move(640, 4);
    // The walkthrough shows its pictures small, so they have only the editor.
    const subject = IN_WALKTHROUGH.includes(name) ? window.page.locator('.part.editor') : window.page;
    await subject.screenshot({ path: `docs/images/${name}.png`, animations: 'disabled' });
  };
  const alone = async ({ prompt }: Scene): Promise<Conversation> => {
    await window.command('View: Close All Editor Groups');
    await window.command('Muster: Open Session');
    await window.pick(/session/i, prompt, prompt);
    return window.conversation(prompt);
  };
  await window.showMuster();
  await window.command('Muster: Open Inbox');
  await window.webview('.detail:not(.new) .request');
  await shoot('inbox');

  await (await alone(SCENES.coverage)).button('Allow').waitFor();
  await shoot('request');

  await (await alone(SCENES.delegate)).frame.getByText('2 of 3 tasks finished · 1 waiting').waitFor();
  await shoot('delegation');

  const trim = await alone(SCENES.trim);
  await trim.frame.getByText('Would conflict with').waitFor();
  await trim.frame.locator('.changes .summary').click();
  await shoot('worktrees');

  const backoff = await alone(SCENES.backoff);
  await backoff.frame.locator('.changes .summary').click();
  await backoff.button('Open Diff').last().click();
  await window.page.locator('.multiDiffEditor .char-insert').first().waitFor();
  await shoot('changes');
  await window.view('Changes').hover();
  await window.view('Changes').getByRole('button', { name: 'Close' }).click();

  const rounding = await alone(SCENES.rounding);
  await rounding.card(SCENES.coverage.prompt).waitFor();
  await shoot('conversation');
  await rounding.frame.getByRole('button', { name: '1 open finding' }).click();
  await rounding.frame.locator('.finding').click();
  await window.page.locator('.review-widget').getByText('negative').waitFor();
  await shoot('review');

  await window.command('View: Close All Editor Groups');
  // The generated sessions then share the demo's projects.
  fs.symlinkSync(sandbox.home, path.join(sandbox.home, 'work'));
  spendingHistory(sandbox, 29);
  await window.command('Muster: Check Again');
  await window.command('Muster: Show Usage');
  const usage = await window.webview('.choosers');
  await usage.getByRole('button', { name: /^mobile-app/ }).waitFor();
  await usage.getByText('Still counting').waitFor({ state: 'detached' });
  await shoot('usage');

  await window.command('View: Close All Editor Groups');
  await window.command('View: Toggle Primary Side Bar Visibility');
  fleet(sandbox, 82);
  await window.command('Muster: Check Again');
  await window.command('Muster: Open Table');
  const overview = await window.webview('.cell-cost');
  await overview.getByText('Speed up').first().waitFor();
  await overview.locator('.cell-cost', { hasText: '$' }).first().waitFor();
  await shoot('table');
  await window.page.setViewportSize({ width: 1680, height: 945 });
  await window.command('Muster: Open Map');
  await overview.locator('.tile').nth(95).waitFor();
  await shoot('map');
} finally {
  await workbench.stop();
  sandbox.dispose();
}
