// What the dock and the cards say about changed files.
import type { JSX } from 'preact';
import type { SessionRow } from '../../../extension/protocol/session.ts';
import { count } from '../../../extension/protocol/text.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { tell } from '../host.ts';
import { readOnly, view } from '../state.ts';

export function UndoNote(): JSX.Element | null {
  const text = view.undoNote.value;
  if (!text) return null;
  return (
    <div class="tray line undo-note" role="note">
      <Icon name="discard" />
      <span class="grow" title={text}>
        {readOnly.value ? 'Tell the agent' : 'Your next prompt will add'}: <q>{text}</q>
      </span>
      {readOnly.value && <IconButton icon="copy" label="Copy the note" onClick={() => tell('copy', { text })} />}
      <IconButton icon="close" label="Remove the note" onClick={() => tell('dropUndoNote', {})} />
    </div>
  );
}

/** A review is meant to change nothing. */
export function ReviewerChanged({ session }: { session: SessionRow }): JSX.Element | null {
  if (!session.readOnly || !session.changes) return null;
  const undo = (): void => tell('run', { action: 'undoTurn', scope: 'session', linkedKey: session.key });
  return (
    <div class="line findings">
      <Icon name="warning" />
      <span class="denied ellipsis">The reviewer changed {count(session.changes.files, 'file')}</span>
      <button type="button" class="link-button" onClick={undo}>
        Undo…
      </button>
    </div>
  );
}
