// What the person can do at a limit of a plan.
import type { WindowMethods } from '../../protocol/hub.ts';
import type { Local } from '../../protocol/rpc.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { count } from '../../protocol/text.ts';
import { limitLabel } from '../../protocol/usage.ts';
import { OFFERED } from '../commands/availability.ts';
import { forEach } from '../commands/fleet.ts';
import type { Fits } from '../commands/pickSession.ts';
import { type Commands, keysIn } from '../commands/register.ts';
import { showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';

/** The sessions of the chosen rows and groups. From the palette, it is every session that fits. */
function sessionsIn({ store }: Parts, args: unknown[], fits: Fits): SessionRow[] {
  const keys = new Set(keysIn(args));
  return store.all().filter((row) => fits(row) && (!keys.size || keys.has(row.key)));
}

export function limitCommands(parts: Parts): Commands {
  const set = (rows: SessionRow[], on: boolean): Promise<void> =>
    forEach(rows, 1, on ? 'continue' : 'change', ({ key }) => parts.hub.call.act(key, 'continueAtReset', { on }));
  return {
    async continueAtReset(...args) {
      const rows = sessionsIn(parts, args, OFFERED.continueAtReset);
      if (!rows.length) return void showInfo('No session that Muster can continue is waiting for a reset.');
      await set(rows, true);
      if (!args[0])
        vscode.window.setStatusBarMessage(`${count(rows.length, 'session')} will continue at the reset`, 5000);
    },
    passBudget: (...args) => parts.hub.call.act(keysIn(args)[0] ?? '', 'passBudget', {}),
    stayAtReset: (...args) => set(sessionsIn(parts, args, OFFERED.stayAtReset), false),
  };
}

export const limitAnnouncements: Local<Pick<WindowMethods, 'announceLimit'>> = {
  async announceLimit(title, limit) {
    if (await showWarning(`${title}: ${limitLabel(limit, Date.now())}.`, 'Show Usage'))
      await vscode.commands.executeCommand('muster.showUsage');
  },
};
