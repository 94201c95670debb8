import { kindOf } from '../../../protocol/markers.ts';
import type { Database } from '../../base/database.ts';
import { logError } from '../../base/log.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { Conversations } from '../../runtime/conversations.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { EditorWindow, Windows } from '../../runtime/windows.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';
import type { Feature } from '../feature.ts';
import type { RecordStore } from '../records/index.ts';
import { textOnly } from '../slash.ts';
import { parseMarker } from './command.ts';
import { warnOfExpiry } from './expiry.ts';
import { Markers } from './markers.ts';
import { handoffPrompt, markerPrompt } from './prompts.ts';
import { markerTool } from './tool.ts';

export type { Markers } from './markers.ts';

const EXPIRY_CHECK_MS = 3_600_000;

/** The prompts that give a conversation to a session which has not seen it. */
export type HandoffText = (key: string, markerId?: string) => Promise<string>;

interface Needs {
  db: Database;
  list: SessionList;
  places: Places;
  conversations: Conversations;
  history: ConversationHistory;
  windows: Windows;
  records: RecordStore;
  mask: Mask;
}

export function markersFeature({
  db,
  list,
  places,
  conversations,
  history,
  windows,
  records,
  mask,
}: Needs): Feature & { markers: Markers; handoffText: HandoffText; isMarked(key: string): boolean } {
  const markers = new Markers(list, records, history, conversations);
  const sources = { list, places, history, markers, mask };
  const warned = new SessionTable<{ modifiedAt: number }>(db, 'expiry_warnings', list, 'conversation');
  const warn = (window?: EditorWindow): void =>
    void (window && warnOfExpiry(list, records, warned, window).catch(logError));
  windows.on('ready', warn);
  setInterval(() => warn(windows.all().findLast(({ setup }) => setup)), EXPIRY_CHECK_MS).unref();

  return {
    markers,
    isMarked: (key) => records.markers(ownerOf(list.get(key))).length > 0,
    handoffText: (key, markerId) =>
      markerId ? markerPrompt(sources, key, markerId, 'handoff', true) : handoffPrompt(sources, key),
    methods: () => ({
      markers: (key) => markers.of(key),
      storedMarkers: (key) => markers.placed(list.get(key), () => (list.get(key).missing ? null : undefined)),
      markerPrompt: (key, markerId, use, elsewhere) => markerPrompt(sources, key, markerId, use, elsewhere),
    }),
    intents: {
      createMarker: ({ key }, fields) => markers.create(key, fields, 'user'),
      updateMarker: ({ key }, { id, patch }) => markers.update(key, id, patch),
      deleteMarker: ({ key }, { id }) => markers.delete(key, id),
      restoreMarker: ({ key }, { id }) => markers.restore(key, id),
    },
    commands: {
      async marker({ key }, prompt, clearDraft) {
        const fields = parseMarker(textOnly('marker', prompt));
        const message = await history.last(key);
        if (!message) throw new Error('There is no message to mark yet.');
        await markers.create(key, { ...fields, messageId: message.id }, 'user');
        clearDraft();
      },
    },
    tools: [markerTool(markers)],
    row({ entry }) {
      const all = records.markers(ownerOf(entry));
      if (!all.length) return undefined;
      const kinds = Map.groupBy(all, ({ value }) => kindOf(value.kind));
      return {
        markers: all.length,
        markerKinds: Object.fromEntries([...kinds].map(([kind, ofKind]) => [kind, ofKind.length])),
        markersAt: all.reduce((latest, { revision }) => Math.max(latest, revision), 0),
      };
    },
    page: ({ entry, place }) => ({ markers: markers.placed(entry, place) }),
    anchors: (entry) => records.markers(ownerOf(entry)).flatMap(({ value }) => [value.messageId, value.endMessageId]),
  };
}
