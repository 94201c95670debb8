// Commands for all of Muster's own sessions at once, and the word on what they did while no window was open.
import pLimit from 'p-limit';
import type { WindowMethods } from '../../protocol/hub.ts';
import type { Local } from '../../protocol/rpc.ts';
import { allows, type SessionRow } from '../../protocol/session.ts';
import { ago, baseName, count, messageOf, oneLine } from '../../protocol/text.ts';
import { inert, showInfo, showWarning } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pickMany } from '../quickInput.ts';
import { OFFERED, takesPrompts, wasCutOff } from './availability.ts';
import { type Commands, onSession } from './register.ts';
import * as vscode from '../vscode.ts';

const CONTINUED_AT_ONCE = 4;
const NAMED = 5;

/** A few titles, and how many more there are. */
function titles(all: string[]): string {
  const more = all.length > NAMED ? [count(all.length - NAMED, 'more', 'more')] : [];
  return new Intl.ListFormat('en-GB').format([
    ...all.slice(0, NAMED).map((title) => `"${oneLine(title, 40)}"`),
    ...more,
  ]);
}

/** Goes on to the others after a failure, and then names those that failed, by cause. */
export async function forEach(
  rows: SessionRow[],
  atOnce: number,
  verb: string,
  work: (row: SessionRow) => Promise<unknown>,
): Promise<void> {
  const failures: { title: string; cause: string }[] = [];
  await pLimit(atOnce).map(rows, (row) =>
    work(row).catch((error: unknown) => failures.push({ title: row.title, cause: messageOf(error) })),
  );
  for (const [cause, failed] of Map.groupBy(failures, (failure) => failure.cause))
    void showWarning(`Could not ${verb} ${titles(failed.map(({ title }) => title))}. ${cause}`);
}

async function stopAll({ hub, store }: Parts): Promise<void> {
  await hub.call.settled();
  const own = (): SessionRow[] =>
    store.all().filter((row) => allows(row, 'stop') || OFFERED.stayAtReset(row) || row.startsLater);
  const rows = own();
  if (!rows.length) return void showInfo('Muster is running no session.');
  const working = rows.filter(({ activity }) => activity.value !== 'idle' && activity.value !== 'error').length;
  const detail = [
    working && `${count(working, 'turn is', 'turns are')} interrupted, and queued prompts wait until you resume them.`,
    'Every conversation is kept. Sessions in terminals and on other machines go on.',
  ];
  const question = `Stop ${count(rows.length, 'session')}?`;
  if (
    !(await vscode.window.showWarningMessage(
      question,
      { modal: true, detail: detail.filter(Boolean).join(' ') },
      'Stop All',
    ))
  )
    return;
  // Those that have yet to start would take the place of each one that stops.
  await forEach(
    own().filter((row) => row.startsLater),
    Infinity,
    'stop',
    ({ key }) => hub.call.act(key, 'interrupt', {}),
  );
  await forEach(own(), Infinity, 'stop', async (row) => {
    if (OFFERED.stayAtReset(row)) await hub.call.act(row.key, 'continueAtReset', { on: false });
    if (allows(row, 'stop')) await hub.call.act(row.key, 'stop', {});
  });
}

async function continueAll({ hub, store }: Parts): Promise<void> {
  await hub.call.settled();
  const items = store
    .all()
    .filter((row) => wasCutOff(row) && takesPrompts(row))
    .toSorted((a, b) => a.wait!.since - b.wait!.since)
    .map((row) => ({
      row,
      picked: true,
      label: inert(row.title),
      description: inert(
        [store.agent(row.agent).label, baseName(row.workdir), ago(row.updatedAt, Date.now())].join(' · '),
      ),
    }));
  if (!items.length) return void showInfo('No turn was interrupted.');
  const chosen = await pickMany(items, {
    title: 'Continue the interrupted turns',
    stays: true,
    matchOnDescription: true,
  });
  if (!chosen?.length) return;
  const options = {
    location: vscode.ProgressLocation.Notification,
    title: `Continuing ${count(chosen.length, 'session')}`,
    cancellable: true,
  };
  await vscode.window.withProgress(options, (progress, cancel) =>
    forEach(
      chosen.map(({ row }) => row),
      CONTINUED_AT_ONCE,
      'continue',
      async ({ key }) => {
        if (!cancel.isCancellationRequested) await hub.call.act(key, 'continueTurn', {});
        progress.report({ increment: 100 / chosen.length });
      },
    ),
  );
}

export const fleetCommands = (parts: Parts): Commands => ({
  stopAll: () => stopAll(parts),
  continueAll: () => continueAll(parts),
  endProcess: onSession(
    parts,
    "End which session's process?",
    ({ key }) => parts.hub.call.act(key, 'endProcess', {}),
    OFFERED.endProcess,
  ),
});

export const fleetMethods: Local<Pick<WindowMethods, 'confirmEndProcess' | 'announceAbsence'>> = {
  async confirmEndProcess(title, others) {
    const detail = [
      'Anything that the agent has not yet written is lost. The conversation is kept, and can be continued.',
      others.length &&
        `The same process runs ${count(others.length, 'other session')}, which will stop too:\n${others.map((other) => `• ${oneLine(other, 60)}`).join('\n')}`,
    ];
    const options = { modal: true, detail: detail.filter(Boolean).join('\n\n') };
    return !!(await vscode.window.showWarningMessage(
      inert(`End the process of "${title}" by force?`),
      options,
      'End Process',
    ));
  },

  async announceAbsence({ finished, failed, waiting, cutOff }) {
    const parts = [
      waiting.length && count(waiting.length, 'session waits for you', 'sessions wait for you'),
      finished.length && count(finished.length, 'session finished', 'sessions finished'),
      failed.length && count(failed.length, 'session failed', 'sessions failed'),
      cutOff.length && count(cutOff.length, 'turn was interrupted', 'turns were interrupted'),
    ];
    // A crash of the hub cuts turns off while the person is there.
    const said = parts.filter(Boolean);
    const text =
      said.length === 1 && cutOff.length
        ? `${said[0]} when Muster stopped.`
        : `While you were away: ${said.join(', ')}.`;
    const choice = await showInfo(text, ...(cutOff.length ? ['Continue All…'] : []), 'Show');
    if (choice)
      await vscode.commands.executeCommand(choice === 'Show' ? 'muster.needsYou.focus' : 'muster.continueAll');
  },
};
