import type { PlacedMarker } from '../../protocol/markers.ts';
import { showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import * as vscode from '../vscode.ts';

const encode = (text: string): string => Buffer.from(text).toString('base64url');

/** Ids are encoded once more than a URI needs, because VS Code decodes a URI's parts before it hands them over. */
export function markerLink({ context }: Parts, { sessionId, id }: PlacedMarker): string {
  const scheme = vscode.env.uiKind === vscode.UIKind.Desktop ? vscode.env.uriScheme : 'vscode';
  return `${scheme}://${context.extension.id}/marker/${encode(sessionId)}/${encode(id)}`;
}

export const showMarker = ({ tabs }: Parts, key: string, { id, messageId }: PlacedMarker): Promise<void> =>
  tabs.show(key, { effect: { type: 'jump', messageId, markerId: id } });

/** A link only ever navigates. */
export function handleLinks(parts: Parts): vscode.Disposable {
  const open = async ({ path }: vscode.Uri): Promise<void> => {
    const [sessionId, markerId] =
      /^\/marker\/([\w-]+)\/([\w-]+)$/
        .exec(path)
        ?.slice(1)
        .map((part) => Buffer.from(part, 'base64url').toString()) ?? [];
    if (!sessionId) throw new Error('That is not a link to a Muster marker.');
    await parts.hub.call.settled();
    // The same conversation has a host in its id from one window, and none from another.
    const session = parts.store.anywhere(sessionId);
    const marker = session && (await parts.hub.call.storedMarkers(session.key)).find(({ id }) => id === markerId);
    if (!session || !marker)
      throw new Error(`The link's ${session ? 'marker has been deleted' : 'session is not one that Muster has here'}.`);
    await showMarker(parts, session.key, marker);
  };
  return vscode.window.registerUriHandler({ handleUri: (uri) => void open(uri).catch(showError) });
}
