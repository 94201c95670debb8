// The attempts at one task, side by side.
import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { totalsLabel } from '../../../extension/protocol/changes.ts';
import type { Args } from '../../../extension/protocol/intents.ts';
import { costLabel } from '../../../extension/protocol/usage.ts';
import { type Attempt, checkLabel } from '../../../extension/protocol/worktrees.ts';
import { Icon } from '../../controls/Icon.tsx';
import { Markdown } from '../../markdown/Markdown.tsx';
import { ask, markdownActions, tell } from '../host.ts';
import { view } from '../state.ts';
import { Link } from './WorktreeBar.tsx';

const run = (action: Args<'run'>['action'], attemptKeys: string[]): void => tell('run', { action, attemptKeys });

function duration(ms: number): string {
  const seconds = Math.max(1, Math.round(ms / 1000));
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

function Card({ attempt, ticked, onTick }: { attempt: Attempt; ticked: boolean; onTick(): void }): JSX.Element {
  const { key, label, status, running, workedMs, worktree } = attempt;
  const [answer, setAnswer] = useState('');
  useEffect(() => void ask('attemptAnswer', { key }).then(setAnswer, () => {}), [key, status, workedMs]);
  const [changes, check] = [worktree?.standing?.changes, worktree && (worktree.doing ?? checkLabel(worktree))];
  const cost = view.costs.value[key];
  const isThis = key === view.session.value.key;
  return (
    <li class={isThis ? 'attempt current' : 'attempt'} aria-label={`Attempt ${label}`}>
      <label class="line">
        <input type="checkbox" checked={ticked} onChange={onTick} />
        <strong class="ellipsis">{label}</strong>
      </label>
      <div class="muted">
        {[
          status,
          !running && workedMs > 0 && duration(workedMs),
          cost && costLabel(cost),
          changes && (changes.files ? totalsLabel(changes) : 'no changes'),
        ]
          .filter(Boolean)
          .join(' · ')}
        {check && (
          <span class={worktree?.check?.passed === false && !worktree.doing ? 'error-text' : undefined}>
            {' '}
            · {check}
          </span>
        )}
      </div>
      <div class="answer scrolls" tabIndex={0} role="group" aria-label="Answer">
        <Markdown text={answer} actions={markdownActions} />
      </div>
      <div class="buttons">
        <Link onClick={() => run('keepAttempt', [key])}>Keep…</Link>
        {!isThis && <Link onClick={() => tell('openSession', { key })}>Open</Link>}
      </div>
    </li>
  );
}

export function Attempts(): JSX.Element | null {
  const [open, setOpen] = useState(false);
  const [chosen, setChosen] = useState<string[]>([]);
  const attempts = view.attempts.value;
  if (attempts.length < 2) return null;
  const keys = attempts.map(({ key }) => key);
  const ticked = attempts.length === 2 ? keys : keys.filter((key) => chosen.includes(key));
  const [done, place] = [attempts.filter(({ running }) => !running), keys.indexOf(view.session.value.key) + 1];
  const tick = (key: string): void =>
    setChosen(chosen.includes(key) ? chosen.filter((each) => each !== key) : [...chosen, key].slice(-2));
  return (
    <section class="tray attempts" aria-label="Attempts">
      <div class="line">
        <button type="button" class="line grow" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name={open ? 'chevron-down' : 'chevron-right'} />
          Compare {attempts.length} attempts
          <span class="ellipsis muted">
            #{place} is this one
            {done.length < attempts.length && ` · ${attempts.length - done.length} at work`}
          </span>
        </button>
        {open && done.length > 0 && (
          <Link
            onClick={() =>
              run(
                'checkAttempts',
                done.map(({ key }) => key),
              )
            }
          >
            Run Checks
          </Link>
        )}
        {open &&
          (ticked.length === 2 ? (
            <Link onClick={() => run('compareAttempts', ticked)}>Diff the Two</Link>
          ) : (
            <span class="tray-title">Tick two for their diff</span>
          ))}
      </div>
      {open && (
        <ol>
          {attempts.map((attempt) => (
            <Card
              key={attempt.key}
              attempt={attempt}
              ticked={ticked.includes(attempt.key)}
              onTick={() => tick(attempt.key)}
            />
          ))}
        </ol>
      )}
    </section>
  );
}
