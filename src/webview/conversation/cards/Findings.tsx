import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { type Finding, reviewLabel, type ReviewState } from '../../../extension/protocol/review.ts';
import { Icon } from '../../controls/Icon.tsx';
import { insertText } from '../composer/draft.ts';
import { ask, showError, tell } from '../host.ts';
import { readOnly } from '../state.ts';

export const openThread = (threadId: string): void => tell('run', { action: 'openThread', threadId });

/** How a review stands, and its open findings on request. */
export function Findings({
  review,
  findings,
  open,
  onToggle,
}: {
  review: ReviewState;
  findings: Finding[];
  open: boolean;
  onToggle(): void;
}): JSX.Element {
  const [left, setLeft] = useState<string[]>([]);
  const chosen = findings.filter(({ id }) => !left.includes(id)).map(({ id }) => id);
  const icon = review.state === 'incomplete' ? 'warning' : review.state === 'running' ? 'eye' : 'pass';
  if (!findings.length)
    return (
      <div class={review.state === 'incomplete' ? 'line findings denied' : 'line findings'}>
        <Icon name={icon} />
        {reviewLabel(review)}
      </div>
    );
  return (
    <div class="findings">
      <button type="button" class="line" aria-expanded={open} onClick={onToggle}>
        <Icon name={open ? 'chevron-down' : 'chevron-right'} />
        <span class={review.state === 'incomplete' ? 'denied' : undefined}>{reviewLabel(review)}</span>
      </button>
      {open && (
        <>
          <ul class="scrolls">
            {findings.map(({ id, severity, path, line, summary, outdated }) => (
              <li key={id} class="line">
                <input
                  type="checkbox"
                  aria-label={`Choose ${path}:${line}`}
                  checked={!left.includes(id)}
                  onChange={() => setLeft(left.includes(id) ? left.filter((each) => each !== id) : [...left, id])}
                />
                <button type="button" class="line grow finding" title={summary} onClick={() => openThread(id)}>
                  {severity && <span class={`severity severity-${severity}`}>{severity}</span>}
                  <span class="path ellipsis">
                    {path}:{line}
                  </span>
                  <span class="ellipsis grow">
                    {outdated && '(outdated) '}
                    {summary}
                  </span>
                </button>
              </li>
            ))}
          </ul>
          {!readOnly.value && (
            <button
              type="button"
              class="link-button"
              disabled={!chosen.length}
              onClick={() => void ask('useFindings', { ids: chosen }).then(insertText, showError)}
            >
              Put {chosen.length} in the Composer
            </button>
          )}
        </>
      )}
    </div>
  );
}
