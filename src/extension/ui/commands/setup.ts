import { BUILD } from '../../protocol/build.ts';
import type { Check } from '../../protocol/setup.ts';
import { count, messageOf } from '../../protocol/text.ts';
import { log, logChannel } from '../log.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';
import { windowContext } from '../windowContext.ts';
import { setContext } from '../workbench.ts';
import type { Commands } from './register.ts';

const section = ({ subject, facts, problem, absent }: Check): string =>
  [`## ${problem ? '✗' : absent ? '–' : '✓'} ${subject}`, ...facts, ...(problem ? [`→ ${problem}`] : [])].join('\n  ');

/** Tells the empty list whether to offer a session or to say that no agent is installed. */
export function trackAgents({ hub, store }: Parts): vscode.Disposable {
  const look = async (): Promise<void> => {
    const missing = await hub.call.agentsNotFound();
    setContext(
      'noAgent',
      store.agents.every(({ name }) => missing.includes(name)),
    );
  };
  return hub.listChanged.event(({ agents }) => void (agents && look().catch(log.error)));
}

export const setupCommands = ({ hub, documents }: Parts): Commands => ({
  async checkSetup() {
    const checks = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: 'Checking the setup…' },
      () =>
        // An agent may have been installed since the window opened.
        hub.call
          .setContext(windowContext())
          .then(() => hub.call.checkSetup())
          .catch((error: unknown): Check[] => [
            { subject: 'Background process', facts: [], problem: messageOf(error) },
          ]),
    );
    const heading = `Muster ${BUILD.version} in ${vscode.env.appName} ${vscode.version}: ${count(checks.filter(({ problem }) => problem).length, 'problem')}`;
    const problemsFirst = checks.toSorted((a, b) => Number(!a.problem) - Number(!b.problem));
    // Markdown is the language whose long lines VS Code wraps by default.
    await documents.showText('Muster Setup.md', `# ${[heading, ...problemsFirst.map(section)].join('\n\n')}\n`);
  },
  showLog: () => logChannel().show(),
});
