import { computed } from '@preact/signals';
import type { JSX } from 'preact';
import { MARKER_KINDS } from '../../../extension/protocol/markers.ts';
import { Icon } from '../../controls/Icon.tsx';
import { canFork, sessionKey, view } from '../state.ts';
import { editMarker } from './actions.ts';
import { cssColorOf } from './color.ts';

const byEdge = computed(() => ({
  start: Map.groupBy(view.markers.value, ({ messageId }) => messageId),
  end: Map.groupBy(view.markers.value, ({ endMessageId }) => endMessageId),
}));

/** The markers that start at a message, or the ranges that end there. */
export function MarkerChips({ messageId, edge }: { messageId: string; edge: 'start' | 'end' }): JSX.Element | null {
  const markers = byEdge.value[edge].get(messageId);
  if (!markers) return null;
  return (
    <div class="chips buttons">
      {markers.map((marker) => {
        const { label, icon } = MARKER_KINDS[marker.kind];
        return (
          <button
            key={marker.id}
            type="button"
            class="chip line"
            style={{ '--marker': cssColorOf(marker.color) }}
            title={[`${label} marker. Click to edit.`, marker.body].filter(Boolean).join('\n')}
            data-vscode-context={JSON.stringify({
              webviewSection: 'marker',
              sessionKey: sessionKey.value,
              markerId: marker.id,
              canFork: canFork.value,
              preventDefaultContextMenuItems: true,
            })}
            onClick={() => editMarker(marker)}
          >
            <Icon name={icon} />
            <span class="hidden-label">{label} marker: </span>
            <span class="ellipsis">{marker.name}</span>
            {marker.endMessageId && <span class="muted">{edge === 'start' ? 'starts' : 'ends'}</span>}
          </button>
        );
      })}
    </div>
  );
}
