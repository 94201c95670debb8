import { Workbench } from '../../test/support/workbench.ts';
import { createDemoHome } from './home.ts';
import { PROMPTS } from './scenes.ts';

const SETTINGS = { 'workbench.editor.limit.enabled': false, 'breadcrumbs.enabled': false, 'editor.minimap.enabled': false, 'muster.notifications': false };

const prefer = (family: string, font: string): string => `<match><test name="family"><string>${family}</string></test><edit name="family" mode="prepend" binding="strong"><string>${font}</string></edit></match>`;

const sandbox = await createDemoHome();
// Where they are installed, these are closer to a desktop's fonts than a bare server's are.
sandbox.write('home/.config/fontconfig/fonts.conf', `<fontconfig>${['system-ui', 'sans', 'sans-serif'].map((family) => prefer(family, 'Inter')).join('')}${prefer('monospace', 'JetBrains Mono')}</fontconfig>`);
const workbench = await Workbench.start(sandbox, { settings: SETTINGS, viewport: { width: 1280, height: 860 } });
try {
  const window = await workbench.openWindow();
  const shoot = async (name: string): Promise<void> => {
    await window.page.mouse.move(640, 4);
    await window.page.screenshot({ path: `docs/images/${name}.png` });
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
} finally {
  await workbench.stop();
  sandbox.dispose();
}
