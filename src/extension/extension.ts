import type * as vscode from 'vscode';
import { createApi } from './api.ts';
import type { MusterApi } from './apiTypes.ts';
import { authorCommands } from './ui/changes/authors.ts';
import { ChangesView } from './ui/changes/changesView.ts';
import { reportSaves, saveMethods } from './ui/changes/saves.ts';
import { changeCommands } from './ui/changes/showChanges.ts';
import { serveStoredFiles } from './ui/changes/storedFiles.ts';
import { undoCommands } from './ui/changes/undo.ts';
import { trackAvailability } from './ui/commands/availability.ts';
import { fleetCommands, fleetMethods } from './ui/commands/fleet.ts';
import { hostCommands } from './ui/commands/hosts.ts';
import { listCommands } from './ui/commands/list.ts';
import { newSessionCommands } from './ui/commands/newSession.ts';
import { register } from './ui/commands/register.ts';
import { returningCommands } from './ui/commands/returning.ts';
import { searchCommands } from './ui/commands/search.ts';
import { sessionCommands } from './ui/commands/sessions.ts';
import { setupCommands, trackAgents } from './ui/commands/setup.ts';
import { taskCommands } from './ui/commands/tasks.ts';
import { HubClient } from './ui/hubClient.ts';
import { logChannel } from './ui/log.ts';
import { markerCommands } from './ui/markers/markerCommands.ts';
import { handleLinks } from './ui/markers/markerLinks.ts';
import { MarkersView } from './ui/markers/markersView.ts';
import { announcements, attentionCommands } from './ui/needsYou/attention.ts';
import { NeedsYouView } from './ui/needsYou/needsYouView.ts';
import { reportPresence } from './ui/needsYou/presence.ts';
import { Waits } from './ui/needsYou/waits.ts';
import { Overview } from './ui/overview/overview.ts';
import type { Parts } from './ui/parts.ts';
import { RecordCopy } from './ui/recordCopy.ts';
import { CommentThreads } from './ui/review/commentThreads.ts';
import { reviewCommands } from './ui/review/startReview.ts';
import { threadCommands } from './ui/review/threadCommands.ts';
import { SessionStore } from './ui/sessionStore.ts';
import { Documents } from './ui/tabs/documents.ts';
import { Drops } from './ui/tabs/drop.ts';
import { replaceOrphans } from './ui/tabs/orphans.ts';
import { retitleRestoredTabs } from './ui/tabs/retitle.ts';
import { Tabs } from './ui/tabs/tabs.ts';
import { terminalMethods } from './ui/terminals.ts';
import { registerDecorations } from './ui/tree/decorations.ts';
import { SessionTree } from './ui/tree/sessionTree.ts';
import { limitAnnouncements, limitCommands } from './ui/usage/limitCommands.ts';
import { usagePanel } from './ui/usage/usagePanel.ts';
import { trackWalkthrough } from './ui/walkthrough.ts';
import { attemptCommands } from './ui/worktrees/attempts.ts';
import { checkCommands } from './ui/worktrees/checks.ts';
import { cleanUpCommands } from './ui/worktrees/cleanUp.ts';
import { worktreeDialogs } from './ui/worktrees/dialogs.ts';
import { landAnnouncements, landCommands } from './ui/worktrees/land.ts';
import { followWorktrees, placeCommands } from './ui/worktrees/places.ts';
import { pullRequestCommands } from './ui/worktrees/pullRequests.ts';

export function activate(context: vscode.ExtensionContext): MusterApi {
  const hub = new HubClient(context);
  const store = new SessionStore(hub);
  const parts: Parts = {
    context,
    hub,
    store,
    waits: new Waits(store),
    tabs: new Tabs(() => parts),
    documents: new Documents(),
  };
  const drops = new Drops(parts);
  const tree = new SessionTree(parts, drops);
  const copy = new RecordCopy(hub, context.globalState);
  const needsYou = new NeedsYouView(parts, drops);
  const threads = new CommentThreads(parts);
  const markers = new MarkersView(parts);
  const changes = new ChangesView(parts);
  const [overview, usage] = [new Overview(parts), usagePanel(parts)];
  context.subscriptions.push(
    logChannel(),
    hub,
    tree,
    needsYou,
    copy,
    threads,
    parts.tabs.register(),
    retitleRestoredTabs(parts),
    parts.documents.register(),
    drops.register(),
    markers,
    changes,
    serveStoredFiles(hub),
    reportSaves(hub),
    trackAgents(parts),
    registerDecorations(store),
    reportPresence(parts, overview.panel),
    handleLinks(parts),
    followWorktrees(parts),
    overview.panel.register(),
    usage.register(),
    replaceOrphans(
      (tab) => parts.tabs.replaceOrphan(tab) ?? overview.panel.replaceOrphan(tab) ?? usage.replaceOrphan(tab),
    ),
  );
  register(parts, {
    ...newSessionCommands(parts),
    ...sessionCommands(parts),
    ...listCommands(parts, tree),
    ...returningCommands(parts),
    ...fleetCommands(parts),
    ...attentionCommands(parts),
    ...markerCommands(parts),
    ...reviewCommands(parts),
    ...threadCommands(parts, threads),
    ...changeCommands(parts, changes),
    ...undoCommands(parts, changes),
    ...authorCommands(parts),
    ...landCommands(parts),
    ...checkCommands(parts),
    ...pullRequestCommands(parts),
    ...cleanUpCommands(parts),
    ...placeCommands(parts),
    ...attemptCommands(parts),
    ...searchCommands(parts),
    ...taskCommands(parts),
    ...setupCommands(parts),
    ...hostCommands(parts),
    filterMarkers: () => markers.chooseKind(),
    ...limitCommands(parts),
    showUsage: () => usage.show(),
    ...overview.commands,
  });
  trackAvailability(store);
  trackWalkthrough(store);
  hub.start({
    ...terminalMethods,
    ...fleetMethods,
    ...saveMethods,
    ...worktreeDialogs,
    ...landAnnouncements(parts),
    ...announcements(parts),
    ...limitAnnouncements,
    usageChanged() {
      usage.changed();
      overview.usageChanged();
    },
    threadChanged: (id, thread) => threads.changed(id, thread),
  });
  return createApi(parts, copy);
}
