import { draw, isOnMap, type MapData } from '../protocol/map.ts';
import { mapSessionOf } from './mapSession.ts';
import { PagePanel } from './pagePanel.ts';
import type { Parts } from './parts.ts';
import * as vscode from './vscode.ts';

const REDRAW_MS = 400;

async function carryOut({ store, hub }: Parts, name: string, args: unknown): Promise<MapData | undefined> {
  const { checked, mapIntents } = await import('../protocol/intents.ts');
  if (name === 'act') {
    const { key, action } = checked(mapIntents.act, args);
    if (!store.get(key)) throw new Error('Muster no longer has this session.');
    return void (await vscode.commands.executeCommand(`muster.${action}`, { sessionKey: key }));
  }
  if (name === 'showNeedsYou') return void (await vscode.commands.executeCommand('muster.needsYou.focus'));
  if (name !== 'draw') throw new Error(`Unknown intent ${name}`);
  const { filter, at } = checked(mapIntents.draw, args);
  const spans = await hub.call.watched();
  const shared = { spans, agents: store.agents, coverage: [...store.coverage.values()] };
  if (at !== undefined)
    return { ...shared, at, past: true, projectTasks: [], drawing: await hub.call.past(at, filter) };
  const now = Date.now();
  const sessions = store
    .all()
    .filter(isOnMap)
    .map((row) => mapSessionOf(store.current(row), now));
  const scripted = store.all().filter((row) => row.scripted && !row.parent && !isOnMap(row)).length;
  return {
    ...shared,
    at: now,
    past: false,
    scripted,
    projectTasks: store.projectTasks,
    drawing: draw(sessions, filter, now),
  };
}

export function mapPanel(parts: Parts): PagePanel {
  const panel = new PagePanel(parts.context.extensionUri, {
    name: 'map',
    icon: 'map',
    redrawMs: REDRAW_MS,
    carryOut: (name, args) => carryOut(parts, name, args),
  });
  parts.store.changed.event(panel.changed);
  parts.store.coverageChanged.event(panel.changed);
  return panel;
}
