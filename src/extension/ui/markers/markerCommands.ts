import { obj, str } from '../../protocol/json.ts';
import { MARKER_KINDS, type MarkerUse, type PlacedMarker } from '../../protocol/markers.ts';
import { spanLabel, SPANS } from '../../protocol/mentions.ts';
import { allows, type SessionRow } from '../../protocol/session.ts';
import { capitalized } from '../../protocol/text.ts';
import { hasMarkers, takesPrompts } from '../commands/availability.ts';
import { exportMarkers } from '../commands/export.ts';
import { pickSession } from '../commands/pickSession.ts';
import { type Commands, onSession } from '../commands/register.ts';
import { inert, showError, showInfo } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { pick, pickText } from '../quickInput.ts';
import * as vscode from '../vscode.ts';
import { markerLink, showMarker } from './markerLinks.ts';

const ACTIONS = [
  ['continueFromMarker', 'Continue from Marker'],
  ['summarizeSinceMarker', 'Summarize Since Marker'],
  ['reviewSinceMarker', 'Review Changes Since Marker'],
  ['restoreToMarker', 'Restore Files to Marker…'],
  ['useAsHandoff', 'Use as Handoff'],
  ['mentionMarker', 'Mention in Another Session…'],
  ['fork', 'Fork Here'],
  ['copyMarkerLink', 'Copy Link'],
  ['editMarker', 'Edit Marker'],
  ['deleteMarker', 'Delete Marker'],
] as const;

export async function markerFor({ hub }: Parts, key: string, argument: unknown): Promise<PlacedMarker | undefined> {
  const markers = await hub.call.storedMarkers(key);
  const id = str(obj(argument).markerId);
  if (id || !markers.length) {
    const marker = markers.find((each) => each.id === id);
    if (!marker) throw new Error(id ? 'That marker has been deleted.' : 'This conversation has no markers.');
    return marker;
  }
  const items = markers.map((marker) => ({
    marker,
    label: inert(marker.name),
    description: inert(marker.excerpt),
    iconPath: new vscode.ThemeIcon(MARKER_KINDS[marker.kind].icon),
  }));
  return (await pick(items, { placeHolder: 'Which marker?' }))?.marker;
}

/** Puts a prompt in a composer, or on the clipboard. Nothing is sent. */
async function placePrompt(parts: Parts, session: SessionRow, marker: PlacedMarker, use: MarkerUse): Promise<void> {
  const { hub, tabs } = parts;
  const where = takesPrompts(session)
    ? 'Here'
    : await pickText(
        ['Copy to the Clipboard', 'Put in Another Session…'],
        'This session has no composer. Where should the prompt go?',
      );
  const target =
    where === 'Put in Another Session…'
      ? await pickSession(parts, 'Put the prompt in which session?', takesPrompts)
      : where && session;
  if (!target) return;
  const text = await hub.call.markerPrompt(session.key, marker.id, use, target !== session);
  if (where !== 'Copy to the Clipboard') return tabs.show(target.key, { effect: { type: 'insert', text } });
  await vscode.env.clipboard.writeText(text);
  vscode.window.setStatusBarMessage('Copied the prompt', 3000);
}

/** Puts the mention in a composer. Nothing is shared until that is sent. */
async function mention(parts: Parts, session: SessionRow, { id, endMessageId }: PlacedMarker): Promise<void> {
  const items = SPANS.map((span) => ({ span, label: capitalized(spanLabel(span, !!endMessageId)) }));
  const { span } = (await pick(items, { placeHolder: 'What may the other session read?' })) ?? {};
  const fits = (row: SessionRow): boolean => row.key !== session.key && takesPrompts(row);
  const reader = span && (await pickSession(parts, 'Mention it in which session?', fits));
  if (!reader) return;
  const text = await parts.hub.call.act(reader.key, 'mention', { targetKey: session.key, markerId: id, span });
  await parts.tabs.show(reader.key, { effect: { type: 'insert', text: `${text} ` } });
}

/** Offers this session first, and then a new one of each agent. */
async function withAgentChoice(
  parts: Parts,
  session: SessionRow,
  marker: PlacedMarker,
  use: MarkerUse,
  startNew: (agent: string) => unknown,
): Promise<void> {
  const here = {
    label: takesPrompts(session) ? 'This Session' : 'An Existing Session, or the Clipboard',
    description: 'Puts a prompt in the composer',
    agent: '',
  };
  const others = !allows(session, 'startWork')
    ? []
    : parts.store.agents.map(({ name, label }) => ({
        label: inert(`New ${label} Session`),
        description: '',
        agent: name,
      }));
  const chosen = await pick([here, ...others], {
    placeHolder: use === 'review' ? 'Who should review?' : 'Who should take over?',
  });
  if (chosen) await (chosen.agent ? startNew(chosen.agent) : placePrompt(parts, session, marker, use));
}

export function markerCommands(parts: Parts): Commands {
  const { hub, tabs } = parts;
  const onMarker = (work: (session: SessionRow, marker: PlacedMarker) => unknown): Commands[string] =>
    onSession(
      parts,
      "Which session's markers?",
      async (session, argument) => {
        const marker = await markerFor(parts, session.key, argument);
        if (marker) await work(session, marker);
      },
      hasMarkers,
    );
  const add = onSession(parts, 'Add a marker to which session?', ({ key }, argument) =>
    tabs.show(key, { effect: { type: 'addMarker', messageId: str(obj(argument).messageId) } }),
  );
  return {
    addMarker: add,
    markRange: add,
    addCheckpoint: onSession(parts, 'Add a checkpoint to which session?', ({ key }, argument) =>
      hub.call.act(key, 'createMarker', { kind: 'checkpoint', messageId: str(obj(argument).messageId) ?? '' }),
    ),
    nextMarker: () => tabs.active?.do({ type: 'stepMarker', step: 1 }),
    previousMarker: () => tabs.active?.do({ type: 'stepMarker', step: -1 }),
    listMarkers: () => tabs.active?.do({ type: 'listMarkers' }),
    goToMarker: onMarker(({ key }, marker) => showMarker(parts, key, marker)),
    editMarker: onMarker(({ key }, { id }) => tabs.show(key, { effect: { type: 'editMarker', id } })),
    deleteMarker: onMarker(async ({ key }, { id, name }) => {
      await hub.call.act(key, 'deleteMarker', { id });
      showInfo(`Deleted the marker "${name}".`, 'Undo')
        .then((undo) => undo && hub.call.act(key, 'restoreMarker', { id }))
        .catch(showError);
    }),
    copyMarkerLink: onMarker((_, marker) => vscode.env.clipboard.writeText(markerLink(parts, marker))),
    continueFromMarker: onMarker((session, marker) => placePrompt(parts, session, marker, 'continue')),
    summarizeSinceMarker: onMarker((session, marker) => placePrompt(parts, session, marker, 'summarize')),
    reviewSinceMarker: onMarker((session, marker) =>
      withAgentChoice(parts, session, marker, 'review', (agent) =>
        vscode.commands.executeCommand('muster.reviewSession', { sessionKey: session.key, markerId: marker.id, agent }),
      ),
    ),
    useAsHandoff: onMarker((session, marker) =>
      withAgentChoice(parts, session, marker, 'handoff', async (agent) =>
        tabs.show((await hub.call.act(session.key, 'handOff', { agent, markerId: marker.id })).key, {
          effect: { type: 'focusComposer' },
        }),
      ),
    ),
    mentionMarker: onMarker((session, marker) => mention(parts, session, marker)),
    markerActions: onMarker(async ({ key }, marker) => {
      const chosen = await pick(
        ACTIONS.map(([command, label]) => ({ command, label })),
        { placeHolder: marker.name },
      );
      if (chosen)
        await vscode.commands.executeCommand(`muster.${chosen.command}`, { sessionKey: key, markerId: marker.id });
    }),
    exportMarkers: onSession(
      parts,
      "Export which session's markers?",
      (session) => exportMarkers(parts, session),
      hasMarkers,
    ),
  };
}
