import type { Frame, Locator, Page } from 'playwright-core';
import { until } from './until.ts';

/** A row's label is its title, after the word for its state if it has one. */
const afterState = (title: string): RegExp =>
  new RegExp(
    `^([A-Z][a-z ]+ · )?${title.replace(/[^\w ]/g, (sign) => (sign.charCodeAt(0) < 128 ? `\\${sign}` : sign))}$`,
  );

/** Inside a hidden webview, everything still counts as visible. */
const isShown = async (frame: Frame): Promise<boolean> => (await frame.parentFrame()!.frameElement()).isVisible();

/** One VS Code window, used as a person would. */
export class Window {
  constructor(readonly page: Page) {}

  async ready(): Promise<void> {
    await this.page.waitForFunction(
      () => performance.getEntriesByName('code/didLoadExtensions' as string).length > 0,
      null,
      { timeout: 60_000 },
    );
  }

  /** Reloading the page itself would lose the open tabs. */
  async reload(): Promise<void> {
    await Promise.all([this.page.waitForEvent('load'), this.command('Developer: Reload Window')]);
    await this.ready();
  }

  async command(label: string): Promise<void> {
    const input = this.page.locator('.quick-input-box input');
    // A webview that is still loading can swallow the key, or take the focus back and so close the palette.
    await until(async () => {
      if (await input.isVisible()) await input.press('Escape', { timeout: 2000 });
      await input.waitFor({ state: 'hidden', timeout: 2000 });
      await this.page.keyboard.press('F1');
      await input.fill(`>${label}`, { timeout: 2000 });
      await this.quickItem(label).click({ timeout: 3000, noWaitAfter: true });
      return true;
    }, `the command "${label}"`);
  }

  quickItem(label: string): Locator {
    return this.page
      .locator('.quick-input-list .monaco-list-row .label-name')
      .getByText(label, { exact: true })
      .first();
  }

  /** Chooses from a Quick Pick once its question is showing. */
  async pick(question: string | RegExp, label: string, typed = ''): Promise<void> {
    await this.page.locator('.quick-input-box').getByPlaceholder(question).fill(typed);
    await this.quickItem(label).click();
  }

  async showMuster(): Promise<void> {
    if (!(await this.view('Sessions').isVisible()))
      await this.page
        .locator('.activitybar')
        .getByRole('tab', { name: /^Muster/ })
        .click();
    await this.view('Sessions').waitFor();
  }

  view(name: string): Locator {
    return this.page
      .locator('.sidebar .pane')
      .filter({ has: this.page.locator('.pane-header h3', { hasText: new RegExp(name) }) });
  }

  row(label: string, view = 'Sessions'): Locator {
    return this.view(view)
      .getByRole('treeitem')
      .filter({ has: this.page.getByText(afterState(label)) });
  }

  tab(title: string): Locator {
    return this.page.locator('.tabs-container').getByRole('tab', { name: title });
  }

  async menu(target: Locator, item: string): Promise<void> {
    const [entry, more] = [item, 'More'].map((label) =>
      this.page.getByRole('menuitem').filter({ has: this.page.getByText(label, { exact: true }) }),
    ) as [Locator, Locator];
    // A menu ignores the mouse for a moment after it opens, and keeps the items that its row had then.
    await until(async () => {
      if (!(await entry.isVisible())) {
        while (await this.page.getByRole('menu').count()) await this.page.keyboard.press('Escape');
        await target.click({ button: 'right' });
        await this.page.getByRole('menuitem').first().waitFor({ timeout: 3000 });
        if (!(await entry.isVisible()) && (await more.isVisible()))
          for (const key of ['End', 'ArrowRight']) await this.page.keyboard.press(key);
      }
      await entry.click({ timeout: 3000 });
      await entry.waitFor({ state: 'detached', timeout: 500 });
      return true;
    }, `the menu item "${item}"`);
  }

  /** The inner frame of a visible webview that has `selector`. */
  webview(selector: string): Promise<Frame> {
    const objection = async (frame: Frame): Promise<string | undefined> => {
      if ((await (await frame.frameElement()).getAttribute('id')) !== 'active-frame') return 'loading';
      if (!(await isShown(frame))) return 'hidden';
      return (await frame.locator(selector).count()) ? undefined : 'has none';
    };
    let objections: string[] = [];
    return until(
      async () => {
        objections = [];
        for (const frame of this.page.frames().filter((each) => each.parentFrame()?.parentFrame())) {
          // Frames are replaced while a webview loads.
          const found = await objection(frame).catch(String);
          if (!found) return frame;
          objections.push(found);
        }
        return undefined;
      },
      () => `a webview with ${selector}. Those that are open: ${objections.join('; ')}`,
    );
  }

  async conversation(title: string): Promise<Conversation> {
    return new Conversation(await this.webview(`.toolbar h1:text-is(${JSON.stringify(title)})`));
  }

  async open(title: string): Promise<Conversation> {
    await this.command('Muster: Open Session');
    await this.page.locator('.quick-input-box').getByPlaceholder('Open which session?').fill(title);
    await this.page.locator('.quick-input-list [data-index="0"] .label-name').getByText(title, { exact: true }).click();
    return this.conversation(title);
  }

  async newSession(agent: string, project = 'project'): Promise<Conversation> {
    await this.command('Muster: New Session With…');
    await this.pick('Which agent?', agent);
    await this.pick('In which project?', project);
    await this.pick('With which model?', 'Default');
    return this.conversation('New Session');
  }

  /** Drags with real mouse events. `at` is the point of the drop, as fractions of the target's box. */
  async drag(source: Locator, target: Locator, { at = [0.5, 0.5], shift = false } = {}): Promise<void> {
    const { mouse, keyboard } = this.page;
    await source.hover();
    const [from, to] = [(await source.boundingBox())!, (await target.boundingBox())!];
    const [x, y] = [to.x + to.width * at[0]!, to.y + to.height * at[1]!];
    await mouse.down();
    await mouse.move(from.x + from.width / 2 + 12, from.y + from.height / 2 + 4, { steps: 4 });
    if (shift) await keyboard.down('Shift');
    await mouse.move(x, y, { steps: 10 });
    let nudge = 0;
    await until(async () => {
      await mouse.move(x + (++nudge % 2), y);
      const overlay = await this.page.locator('#monaco-workbench-editor-drop-overlay').count();
      return nudge > 2 && (shift || overlay > 0);
    }, 'the drop target');
    await mouse.up();
    if (shift) await keyboard.up('Shift');
  }

  get editorArea(): Locator {
    return this.page.locator('.editor-group-container.active .editor-container');
  }

  clipboard(): Promise<string> {
    return this.page.evaluate('navigator.clipboard.readText()');
  }
}

export class Conversation {
  constructor(readonly frame: Frame) {}

  get composer(): Locator {
    return this.frame.getByRole('textbox', { name: 'Message', exact: true });
  }

  get transcript(): Locator {
    return this.frame.locator('.transcript');
  }

  button(name: string): Locator {
    return this.frame.getByRole('button', { name, exact: true });
  }

  message(text: string | RegExp): Locator {
    return this.frame.locator('.message').filter({ hasText: text });
  }

  card(title: string): Locator {
    return this.frame.getByRole('region', { name: `Linked session: ${title}`, exact: true });
  }

  send(text: string): Promise<void> {
    return this.enter('Message', text);
  }

  /** Presses Enter in the field of that name, after typing `text` if there is any. */
  async enter(name = 'Message', text?: string): Promise<void> {
    const field = this.frame.getByRole('textbox', { name, exact: true });
    await until(() => isShown(this.frame), 'the tab to show');
    await this.frame.evaluate(`window.enteredIn = null;
      addEventListener('keydown', ({ key, target }) => key === 'Enter' && (enteredIn = target.ariaLabel), true)`);
    // VS Code moves the focus as a tab comes forward, and input of that moment goes nowhere.
    await until(async () => {
      if (text !== undefined) await field.fill(text);
      if (text !== undefined && (await field.inputValue()) !== text) return false;
      await field.press('Enter');
      return (await this.frame.evaluate('enteredIn')) === name;
    }, `the field "${name}" to take Enter`);
  }

  async replied(text: string): Promise<void> {
    await this.frame.locator('.message-assistant:not([aria-busy="true"])').filter({ hasText: text }).last().waitFor();
  }

  async status(label: string): Promise<void> {
    await this.frame.locator('.toolbar .status').filter({ hasText: label }).waitFor();
  }
}
