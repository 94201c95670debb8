import { KIND_NAMES, MARKER_KINDS, type MarkerKind, type PlacedMarker, themeColorOf } from '../../protocol/markers.ts';
import { allows, type SessionRow } from '../../protocol/session.ts';
import { age, baseName, count, oneLine } from '../../protocol/text.ts';
import type { Parts } from '../parts.ts';
import { pick } from '../quickInput.ts';
import * as vscode from '../vscode.ts';

interface Node {
  sessionKey: string;
  markerId?: string;
  marker?: PlacedMarker;
}

const OPEN_SESSIONS = 5;

/** The Markers view: every session's markers, from Muster's own records. It reads no transcript. */
export class MarkersView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView('muster.markers', { treeDataProvider: this });
  private latest: string[] = [];
  /** The only kind that shows, if the person has chosen one. */
  private kind?: MarkerKind;

  constructor(private readonly parts: Parts) {
    const summary = (row?: SessionRow): string =>
      row?.markers ? [row.markers, row.markersAt, row.title, row.missing].join() : '';
    parts.store.changed.event(
      (changes) =>
        changes.some(({ before, after }) => summary(before) !== summary(after)) && this.changed.fire(undefined),
    );
  }

  dispose(): void {
    this.view.dispose();
  }

  async chooseKind(): Promise<void> {
    const kinds = KIND_NAMES.map((kind) => ({
      only: kind,
      label: MARKER_KINDS[kind].label,
      iconPath: new vscode.ThemeIcon(MARKER_KINDS[kind].icon),
    }));
    const all = { only: undefined, label: 'All Kinds', iconPath: new vscode.ThemeIcon('list-flat') };
    const chosen = await pick([all, ...kinds], { placeHolder: 'Show which kind of marker?' });
    if (!chosen) return;
    this.kind = chosen.only;
    this.view.description = chosen.only && chosen.label;
    this.changed.fire(undefined);
  }

  async getChildren(node?: Node): Promise<Node[]> {
    const { store, hub } = this.parts;
    if (node)
      return (await hub.call.storedMarkers(node.sessionKey))
        .filter(({ kind }) => kind === (this.kind ?? kind))
        .map((marker) => ({
          ...node,
          markerId: marker.id,
          marker,
        }));
    const keys = store
      .all()
      .filter(({ markers, markerKinds }) => (this.kind ? markerKinds?.[this.kind] : markers))
      .toSorted((a, b) => b.updatedAt - a.updatedAt)
      .map(({ key }) => key);
    this.view.message = this.kind && !keys.length ? 'There are no markers of this kind.' : undefined;
    this.latest = keys.slice(0, OPEN_SESSIONS);
    return keys.map((sessionKey) => ({ sessionKey }));
  }

  getTreeItem(node: Node): vscode.TreeItem {
    const { sessionKey, marker } = node;
    const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const { store } = this.parts;
    const row = store.get(sessionKey);
    if (!marker) {
      const description =
        row &&
        [
          count(this.kind ? (row.markerKinds?.[this.kind] ?? 0) : (row.markers ?? 0), 'marker'),
          row.host,
          baseName(row.workdir),
        ]
          .filter(Boolean)
          .join(' · ');
      return {
        id: sessionKey,
        label: row?.title ?? '',
        description,
        contextValue: '<marked>',
        collapsibleState: this.latest.includes(sessionKey) ? Expanded : Collapsed,
      };
    }
    const { label, icon, color } = MARKER_KINDS[marker.kind];
    // A tree takes only theme colours, so a CSS colour shows as the kind's own.
    const themeColor = new vscode.ThemeColor(themeColorOf(marker.color) ?? themeColorOf(color) ?? '');
    return {
      id: `${sessionKey} ${marker.id}`,
      label: marker.name,
      description: [
        label,
        age(Date.parse(marker.createdAt), Date.now()),
        marker.position === null && 'unresolved',
        oneLine(marker.body ?? '', 80),
      ]
        .filter(Boolean)
        .join(' · '),
      tooltip: [marker.name, marker.body, `“${marker.excerpt}”`].filter(Boolean).join('\n\n'),
      iconPath: new vscode.ThemeIcon(icon, themeColor),
      contextValue: `<marker>${row && allows(row, 'fork') ? '<forks>' : ''}`,
      command: {
        command: 'muster.goToMarker',
        title: 'Go to Marker',
        arguments: [{ sessionKey, markerId: marker.id }],
      },
    };
  }
}
