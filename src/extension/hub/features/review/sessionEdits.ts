import path from 'node:path';
import type { SessionEdit } from '../../../protocol/review.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Markers } from '../markers/index.ts';

export interface EditNeeds {
  list: SessionList;
  places: Places;
  history: ConversationHistory;
  markers: Markers;
}

/** What a session and its subagents changed with their edit tools, oldest first, with absolute paths. */
export async function sessionEdits(
  { list, history, places, markers }: EditNeeds,
  key: string,
  markerId?: string,
): Promise<SessionEdit[]> {
  const entry = list.get(key);
  const marker = markerId ? (await markers.of(key)).find(({ id }) => id === markerId) : undefined;
  if (markerId && typeof marker?.position !== 'number')
    throw new Error(
      "That marker's message is no longer in the conversation, so there is no telling what came after it.",
    );
  const since = marker ? ((await history.message(key, marker.messageId)).at ?? '') : '';
  const all = await Promise.all(
    [entry, ...list.children(entry)].map(async (each) => {
      const ref = places.ref(each.key);
      const calls = ref ? await places.reader.edits(ref, each === entry ? (marker?.position ?? 0) : 0) : [];
      const absolute = (file: string): string => (each.host ? path.posix : path).resolve(each.workdir, file);
      return calls
        .filter(({ at = '' }) => each === entry || at >= since)
        .flatMap(({ id, at, edits = [] }) =>
          edits.map((edit) => ({
            ...edit,
            path: absolute(edit.path),
            movedTo: edit.movedTo && absolute(edit.movedTo),
            sessionKey: each.key,
            messageId: id,
            at,
          })),
        );
    }),
  );
  return all.flat().toSorted((a, b) => (a.at ?? '').localeCompare(b.at ?? ''));
}
