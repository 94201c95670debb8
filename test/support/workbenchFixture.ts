import fs from 'node:fs';
import { Sandbox } from './sandbox.ts';
import type { Window } from './window.ts';
import { Workbench, type WorkbenchOptions } from './workbench.ts';

/** A window loads faster without the other ninety. The host layer and the benchmark have them all. */
const BUILT_INS = ['git', 'git-base', 'javascript', 'markdown-basics', 'theme-defaults', 'theme-seti'];

/** One workbench, with the packaged extension, for a whole suite. A failed test leaves a screenshot in .cache/failures. */
export function useWorkbench(prepare: (sandbox: Sandbox) => unknown = () => {}, options: WorkbenchOptions = {}) {
  const fixture = {} as { sandbox: Sandbox; workbench: Workbench; window: Window };
  before(async () => {
    fixture.sandbox = await Sandbox.create();
    await prepare(fixture.sandbox);
    fixture.workbench = await Workbench.start(fixture.sandbox, { builtIns: BUILT_INS, ...options });
    fixture.window = await fixture.workbench.openWindow();
  });
  afterEach(async function () {
    if (this.currentTest?.state !== 'failed') return;
    fs.mkdirSync('.cache/failures', { recursive: true });
    await fixture.window.page
      .screenshot({ path: `.cache/failures/${this.currentTest.title.replace(/\W+/g, '-').slice(0, 40)}.png` })
      .catch(() => {});
  });
  after(async () => {
    await fixture.workbench?.stop();
    fixture.sandbox.dispose();
  });
  return fixture;
}
