import { historyOf } from '../../agents/histories.ts';
import { localSource } from '../../history/files/localSource.ts';
import { type Place, placeId } from '../../history/placeId.ts';
import type { HistoryStore } from '../../history/store.ts';

const stores = new Map<string, HistoryStore>();

/** A store that lists nothing, and reads at the locations that it is given. */
export function storeOf(place: Place): HistoryStore {
  const id = placeId(place);
  if (!stores.has(id)) stores.set(id, historyOf(place.agent).open(localSource, place.home));
  return stores.get(id)!;
}
