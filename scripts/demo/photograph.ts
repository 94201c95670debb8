import { fleet } from '../../test/support/fleet.ts';
import { spendingHistory } from '../../test/support/spending.ts';
import type { Conversation } from '../../test/support/window.ts';
import { Workbench } from '../../test/support/workbench.ts';
import { createDemoHome } from './home.ts';
import { PROMPTS } from './scenes.ts';

const SETTINGS = {
  'workbench.editor.limit.enabled': false,
  'comments.openView': 'never',
  'breadcrumbs.enabled': false,
  'editor.minimap.enabled': false,
  'muster.notifications': false,
};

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
    await window.page.mouse.move(640, 4);
    await window.page.screenshot({ path: `docs/images/${name}.png`, animations: 'disabled' });
  };
  await window.showMuster();
  const coverage = await window.newSession('Codex', 'shop');
  await coverage.send(PROMPTS.coverage);
  await coverage.button('Allow').waitFor();
  await shoot('request');

  const rounding = await window.open(PROMPTS.rounding);
  await rounding.message('never rounded').click();
  await window.page.keyboard.press('m');
  await rounding.frame.getByRole('radio', { name: 'Bug' }).check();
  await rounding.frame.getByRole('textbox', { name: 'Name' }).fill('Unrounded discount');
  await rounding.button('Save').click();
  for (const title of [PROMPTS.coverage, PROMPTS.explain]) {
    await window.drag(window.row(title), window.editorArea);
    await rounding.card(title).waitFor();
  }
  await shoot('conversation');

  await window.command('Muster: Review Changes');
  await window.pick('Review what?', 'Uncommitted Changes');
  await window.pick('Who should review?', 'Codex');
  await rounding.frame.getByRole('button', { name: '1 open finding' }).click();
  await rounding.frame.locator('.finding').click();
  await window.page.locator('.review-widget').getByText('negative').waitFor();
  await shoot('review');

  await window.command('View: Close All Editor Groups');
  await window.command('Muster: Stop All Sessions');
  await window.page.locator('.monaco-dialog-box').getByRole('button', { name: /^Stop/ }).click();
  const rename = await window.newSession('Codex', 'shop');
  await rename.send(PROMPTS.rename);
  await rename.button('Allow').click();
  await rename.frame.locator('.changes .summary').click();
  await rename.button('Open Diff').click();
  await window.page.locator('.multiDiffEditor .char-insert').first().waitFor();
  await shoot('changes');
  await window.view('Changes').hover();
  await window.view('Changes').getByRole('button', { name: 'Close' }).click();

  await window.command('View: Close All Editor Groups');
  const inWorktree = async (agent: string, prompt: string): Promise<Conversation> => {
    const chat = await window.newSession(agent, 'shop');
    await chat.frame.getByLabel('In a new worktree').check();
    await chat.frame.getByText('a new worktree of').waitFor();
    await chat.send(prompt);
    return chat;
  };
  const expiry = await inWorktree('Codex', PROMPTS.expiry);
  await window.page.getByRole('button', { name: 'No Setup' }).click();
  await expiry.button('Allow').click();
  await expiry.button('Land…').waitFor();
  const codes = await inWorktree('Claude Code', PROMPTS.trim);
  await codes.button('Allow').click();
  await codes.frame.getByText('Would conflict with').waitFor();
  await codes.button('Land…').waitFor();
  await codes.frame.locator('.changes .summary').click();
  await window.row(PROMPTS.trim).getByText(/^Idle/).waitFor();
  await shoot('worktrees');

  await window.command('View: Close All Editor Groups');
  const parent = await window.newSession('Claude Code', 'shop');
  await parent.frame.getByLabel('In a new worktree').uncheck();
  await parent.send(PROMPTS.delegate);
  await parent.button('Allow').click();
  await parent.frame.getByText('2 of 3 tasks finished · 1 waiting').waitFor();
  await shoot('delegation');

  await window.command('View: Close All Editor Groups');
  spendingHistory(sandbox, 29);
  await window.command('Muster: Check Again');
  await window.command('Muster: Show Usage');
  const usage = await window.webview('.choosers');
  await usage.getByRole('button', { name: /^mobile-app/ }).waitFor();
  await usage.getByText('Still counting').waitFor({ state: 'detached' });
  await shoot('usage');

  await (await window.newSession('Claude Code', 'shop')).send(PROMPTS.codes);
  await window.row(PROMPTS.codes, 'Needs You').waitFor();
  await window.command('View: Close All Editor Groups');
  await window.command('Muster: Open Inbox');
  const overview = await window.webview('.detail:not(.new) .request');
  fleet(sandbox, 95);
  await window.command('Muster: Check Again');
  await overview.getByRole('option').nth(12).waitFor();
  await shoot('inbox');
  await window.command('View: Toggle Primary Side Bar Visibility');
  await window.command('Muster: Open Table');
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
