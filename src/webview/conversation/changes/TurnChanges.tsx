import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import {
  type ChangeList,
  type ChangeScope,
  linesLabel,
  remarkOn,
  type Totals,
  type TurnLine,
} from '../../../extension/protocol/changes.ts';
import { countLines } from '../../../extension/protocol/message.ts';
import { baseName, count, messageOf } from '../../../extension/protocol/text.ts';
import { doubtLabel } from '../../controls/doubtLabel.ts';
import { Icon } from '../../controls/Icon.tsx';
import { ask, tell } from '../host.ts';
import { scroller, toggle, toggled } from '../transcript/navigation.ts';
import type { TurnEnd } from './turnEnds.ts';

const MOST_LISTED = 30;
const ICONS = { added: 'diff-added', deleted: 'diff-removed', renamed: 'diff-renamed', modified: 'diff-modified' };

export function Lines({ added, removed }: Pick<Totals, 'added' | 'removed'>): JSX.Element {
  return (
    <span class="lines">
      <span class="plus">{linesLabel({ added, removed: 0 })}</span>{' '}
      <span class="minus">{linesLabel({ added: 0, removed })}</span>
    </span>
  );
}

/** `version` changes when the list must be asked for again. */
function Files({ scope, version }: { scope: ChangeScope; version: number }): JSX.Element {
  const [list, setList] = useState<Pick<ChangeList, 'files' | 'notes'>>({ files: [], notes: [] });
  useEffect(
    () =>
      void ask('changes', { scope }).then(setList, (error: unknown) =>
        setList({ files: [], notes: [messageOf(error)] }),
      ),
    [version],
  );
  const { files, notes } = list;
  return (
    <ul>
      {files.slice(0, MOST_LISTED).map((file) => (
        <li key={file.path}>
          <button
            type="button"
            class="line changed-file"
            title={file.path}
            onClick={() => tell('run', { action: 'showChanges', scope, path: file.path })}
          >
            <Icon name={ICONS[file.status]} />
            <span class="path ellipsis">{baseName(file.path)}</span>
            <span class="muted ellipsis folder">{file.path.slice(0, -baseName(file.path).length - 1)}</span>
            <span class="hidden-label">{file.status}</span>
            <Lines {...file} />
            <span class="muted ellipsis">
              {[file.from && `was ${file.from}`, remarkOn(file)].filter(Boolean).join(', ')}
            </span>
          </button>
        </li>
      ))}
      {files.length > MOST_LISTED && <li class="muted">and {count(files.length - MOST_LISTED, 'more', 'more')}</li>}
      {notes.map((note) => (
        <li key={note} class="muted">
          {note}
        </li>
      ))}
    </ul>
  );
}

/** Lines are counted only where the page has every edit whole. */
const fromEdits = ({ edits, clipped }: Exclude<TurnEnd, { line: unknown }>): Omit<TurnLine, 'id' | 'messageId'> => ({
  ...countLines(clipped ? [] : edits),
  files: new Set(edits.map(({ path, movedTo }) => movedTo ?? path)).size,
  undone: 0,
  doubtful: 0,
});

/** The line that ends a turn which changed files. */
export function TurnChanges({ end }: { end: TurnEnd }): JSX.Element {
  const line = 'line' in end ? end.line : undefined;
  const [id, scope] =
    'line' in end ? [end.line.id, { turnId: end.line.id }] : [end.promptId, { promptId: end.promptId }];
  const open = !!toggled.value.get(`changes:${id}`);
  if (line?.problem)
    return (
      <div class="aside line">
        <Icon name="info" />
        <span>This turn has no snapshot, and cannot be undone. {line.problem}</span>
      </div>
    );
  const { files, undone, doubtful, ...lines } = 'line' in end ? end.line : fromEdits(end);
  const remark = [
    !line && 'from the transcript',
    undone > 0 && (undone < files ? `${undone} undone` : 'undone'),
    doubtLabel({ files, doubtful, ...lines }),
  ];
  const offer = (label: string, action: 'showChanges' | 'undoTurn' | 'redoTurn'): JSX.Element => (
    <button type="button" class="link-button" onClick={() => tell('run', { action, scope })}>
      {label}
    </button>
  );
  return (
    <section class={undone >= files ? 'changes undone' : 'changes'} aria-label="Changes of this turn">
      <div class="line">
        <button
          type="button"
          class="summary"
          aria-expanded={open}
          onClick={() => toggle([[`changes:${id}`, !open]], !scroller.following.peek())}
        >
          <Icon name={open ? 'chevron-down' : 'chevron-right'} />
          <span class="count">{count(files, 'file')}</span>
          <Lines {...lines} />
          <span class="ellipsis">{remark.flatMap((text) => (text ? `· ${text}` : [])).join(' ')}</span>
        </button>
        <span class="grow" />
        {offer('Open Diff', 'showChanges')}
        {line && undone < files && offer('Undo…', 'undoTurn')}
        {undone > 0 && offer('Redo', 'redoTurn')}
      </div>
      {open && <Files scope={scope} version={undone} />}
    </section>
  );
}
