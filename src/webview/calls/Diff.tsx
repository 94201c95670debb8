import type { JSX } from 'preact';
import type { FileEdit, Hunk } from '../../extension/protocol/message.ts';
import { Icon, IconButton } from '../controls/Icon.tsx';
import type { MarkdownActions } from '../markdown/Markdown.tsx';
import { pathFrom } from './paths.ts';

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

/** What the page that shows a call does for it. Edits are numbered within the call. */
export interface CallActions extends MarkdownActions {
  /** Paths are shown as they read from here. */
  workdir: string;
  openDiff(index: number): void;
  revertHunk?(index: number, hunk: number): void;
}

export function Diff({ edits, actions }: { edits: FileEdit[]; actions: CallActions }): JSX.Element {
  const shortPath = (path: string): string => pathFrom(actions.workdir, path);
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
            <button type="button" class="link-button line open-diff" onClick={() => actions.openDiff(index)}>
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
                  onRevert={actions.revertHunk && (() => actions.revertHunk!(index, at))}
                />
              ))}
            </div>
          )}
        </div>
      ))}
    </>
  );
}
