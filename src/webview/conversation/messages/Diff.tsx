import type { JSX } from 'preact';
import type { FileEdit, Hunk } from '../../../extension/protocol/message.ts';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { tell } from '../host.ts';
import { shortPath } from '../state.ts';

const MOST_LINES = 3000;

function HunkLines({ hunk, onRevert }: { hunk: Hunk; onRevert?(): void }): JSX.Element {
  let [before, after] = [hunk.oldStart, hunk.newStart];
  return (
    <div class="hunk">
      {onRevert && <IconButton icon="discard" label="Revert This Change" once onClick={onRevert} />}
      {hunk.lines.slice(0, MOST_LINES).map((line, index) => {
        const sign = line[0];
        const number = sign === '-' ? before : after;
        if (sign !== '+') before++;
        if (sign !== '-') after++;
        return (
          <div key={index} class={sign === '+' ? 'added' : sign === '-' ? 'removed' : undefined}>
            {hunk.newStart + hunk.oldStart > 0 && <span class="number" data-number={number} />}
            <span class="sign">{sign}</span>
            <span>{line.slice(1)}</span>
          </div>
        );
      })}
      {hunk.lines.length > MOST_LINES && <div>{hunk.lines.length - MOST_LINES} more lines, which Open Diff shows</div>}
    </div>
  );
}

const VERBS = { add: 'new file', delete: 'deleted', update: '' };

/** Where an edit is: in a message, or in a request of this session or of one that it links to. */
export type EditSource = { messageId: string; applied: boolean } | { requestId: string; linkedKey?: string };

export function Diff({ edits, source }: { edits: FileEdit[]; source: EditSource }): JSX.Element {
  return (
    <>
      {edits.map((edit, index) => (
        <div key={edit.path} class="diff">
          <div class="diff-head line">
            <span class="ellipsis path" title={edit.path}>
              {shortPath(edit.path)}
              {edit.movedTo && ` → ${shortPath(edit.movedTo)}`}
            </span>
            <span class="muted grow ellipsis">
              {edit.created || edit.change !== 'add' ? VERBS[edit.change] : 'whole file'}
            </span>
            <button
              type="button"
              class="link-button line open-diff"
              onClick={() => tell('openDiff', { ...source, index })}
            >
              <Icon name="diff" />
              Open Diff
            </button>
          </div>
          {edit.hunks.length > 0 && (
            <div class="diff-lines scrolls" tabIndex={0} role="group" aria-label={`Changes to ${shortPath(edit.path)}`}>
              {edit.hunks.map((hunk, at) => (
                <HunkLines
                  key={at}
                  hunk={hunk}
                  onRevert={
                    'applied' in source && source.applied
                      ? () => tell('revertHunk', { messageId: source.messageId, index, hunk: at })
                      : undefined
                  }
                />
              ))}
            </div>
          )}
        </div>
      ))}
    </>
  );
}
