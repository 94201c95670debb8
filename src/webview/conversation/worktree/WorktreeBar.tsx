// The session's worktree, above the composer: how it stands, what is in its way, and Land.
import type { JSX } from 'preact';
import { someOf } from '../../../extension/protocol/changes.ts';
import type { Args } from '../../../extension/protocol/intents.ts';
import { hasWork, nameOf, type WorktreeRow, worktreeWords } from '../../../extension/protocol/worktrees.ts';
import { Button } from '../../controls/Button.tsx';
import { Icon, IconButton } from '../../controls/Icon.tsx';
import { tell } from '../host.ts';
import { inTurn, readOnly, view } from '../state.ts';

const run = (action: Args<'run'>['action']) => (): void => tell('run', { action });

export const Link = ({ onClick, children }: { onClick(): void; children: string }): JSX.Element => (
  <button type="button" class="link-button" onClick={onClick}>
    {children}
  </button>
);

function Obstacles({ worktree }: { worktree: WorktreeRow }): JSX.Element {
  const { base, standing, clashes = [], refusal, fixable, check } = worktree;
  const conflicts = standing?.conflicts ?? [];
  const failed = check?.passed === false && !check.outdated && 'The check failed.';
  const text = conflicts.length
    ? `${refusal ? 'Did not land. It conflicts' : 'Would conflict'} with ${base} in ${someOf(conflicts)}`
    : refusal
      ? `Did not land. ${refusal}`
      : failed;
  const shared = [...new Set(clashes.flatMap(({ files }) => files))];
  return (
    <>
      {text && (
        <div class="obstacle" role="note">
          <Icon name="warning" />
          <span class="grow">{text}</span>
          {fixable && !conflicts.length && <Link onClick={run('showCheckOutput')}>Show Output</Link>}
          {fixable && !readOnly.value && <Link onClick={run('askToFix')}>Ask the Agent</Link>}
        </div>
      )}
      {clashes.length > 0 && (
        <div class="obstacle" role="note">
          <Icon name="warning" />
          <span class="grow">
            Would conflict with{' '}
            {someOf(
              clashes.map(({ name }) => name),
              3,
            )}{' '}
            in {someOf(shared)}
          </span>
        </div>
      )}
    </>
  );
}

/** Stands in for the composer of a session whose worktree is gone. */
export function WorktreeGone(): JSX.Element {
  const restores = view.session.value.worktreeGone === 'removed';
  return (
    <div class="read-only">
      <Icon name="git-branch" />
      <span class="grow" role="status">
        {readOnly.value}
      </span>
      <Button primary onClick={run(restores ? 'restoreWorktree' : 'handOff')}>
        {restores ? 'Restore' : 'Hand Off…'}
      </Button>
    </div>
  );
}

export function WorktreeBar(): JSX.Element | null {
  const worktree = view.worktree.value;
  if (!worktree || worktree.missing) return null;
  const { base, doing, undoable } = worktree;
  const words = worktreeWords(worktree, true).join(' · ');
  return (
    <section class="worktree" aria-label="Worktree">
      <Obstacles worktree={worktree} />
      <div class="line">
        <Icon name={doing ? 'sync' : 'git-branch'} spin={!!doing} />
        <span class="ellipsis branch" title={base && `Lands in ${base}`}>
          {nameOf(worktree)}
        </span>
        <button
          type="button"
          class="ellipsis muted standing"
          title={`${words}. Show the changes`}
          onClick={() => tell('run', { action: 'showChanges', scope: 'branch' })}
        >
          {words}
        </button>
        <span class="line worktree-end">
          <IconButton icon="terminal" label="Open Terminal" onClick={run('openWorktreeTerminal')} />
          <IconButton icon="empty-window" label="Open in New Window" onClick={run('openWorktreeWindow')} />
          {!doing && hasWork(worktree) && !inTurn.value && <Button onClick={run('land')}>Land…</Button>}
          {!doing && !hasWork(worktree) && undoable && <Link onClick={run('undoLanding')}>Undo Landing</Link>}
          {doing && <Link onClick={run('cancelLanding')}>Cancel</Link>}
        </span>
      </div>
    </section>
  );
}
