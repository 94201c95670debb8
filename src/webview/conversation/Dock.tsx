import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Args } from '../../extension/protocol/intents.ts';
import type { Answer } from '../../extension/protocol/requests.ts';
import { allows, isHeldBack, refusalOf } from '../../extension/protocol/session.ts';
import { RequestCard } from '../calls/RequestCard.tsx';
import { Button } from '../controls/Button.tsx';
import { Icon, IconButton } from '../controls/Icon.tsx';
import { Findings } from './cards/Findings.tsx';
import { ReviewerChanged, UndoNote } from './changes/Remarks.tsx';
import { Composer } from './composer/Composer.tsx';
import { focusComposer } from './composer/draft.ts';
import { Queue, Tasks } from './composer/Queue.tsx';
import { ask, notice, tell } from './host.ts';
import { requestActions } from './requests.ts';
import { agent, messages, offline, readOnly, view } from './state.ts';
import { scroller } from './transcript/navigation.ts';
import { HeldBack } from './usage/HeldBack.tsx';
import { Attempts } from './worktree/Attempts.tsx';
import { NewWorktree } from './worktree/NewWorktree.tsx';
import { Setup } from './worktree/Setup.tsx';
import { WorktreeBar, WorktreeGone } from './worktree/WorktreeBar.tsx';

function Requests(): JSX.Element | null {
  const all = view.requests.value;
  // A question that holds nothing up stays beside an approval, since its answer may be half typed.
  const shown = all.filter((request, index) => index === 0 || request.nonBlocking);
  if (!shown.length) return null;
  const answer = (requestId: string, given: Answer): Promise<void> =>
    ask('answer', { requestId, answer: given })
      .then(() => (notice.value = null))
      .then(focusComposer);
  // The transcript has a few last words just above the request, unless the person has scrolled away.
  const inView = (said = ''): boolean =>
    scroller.following.value &&
    said.length < 300 &&
    messages.value.slice(-2).some(({ kind, text }) => kind === 'assistant' && text.trim() === said);
  return (
    <>
      {shown.map((request) => (
        <RequestCard
          key={request.id}
          request={request}
          actions={requestActions(request.id)}
          showsSaid={!inView(request.said)}
          onAnswer={(given) => answer(request.id, given)}
        />
      ))}
      {all.length > shown.length && <div class="tray-title">{all.length - shown.length} more waiting after this</div>}
    </>
  );
}

function Problem(): JSX.Element | null {
  const problem = view.problem.value;
  // A failed setup has its own card, with the same way to try again.
  if (!problem || isHeldBack(problem) || view.setup.value?.state === 'failed') return null;
  const retries = problem.reason === 'error' && view.queue.value.length > 0;
  return (
    <div class="problem" role="alert">
      <Icon name={problem.reason === 'error' ? 'error' : 'debug-disconnect'} />
      <span class="grow">
        {problem.reason === 'interrupted' && <strong>Interrupted. </strong>}
        {problem.text}
      </span>
      {!readOnly.value && (
        <Button primary onClick={() => tell(retries ? 'resumeQueue' : 'continueTurn', {})}>
          {retries ? 'Try Again' : 'Continue'}
        </Button>
      )}
      {problem.reason === 'error' && view.session.value.id && allows(view.session.value, 'startWork') && (
        <Button title="Carry on with another agent" onClick={() => tell('run', { action: 'handOff' })}>
          Hand Off…
        </Button>
      )}
      <IconButton icon="close" label="Mark Seen" onClick={() => tell('markSeen', {})} />
    </div>
  );
}

function Hung(): JSX.Element | null {
  const session = view.session.value;
  if (session.wait?.reason !== 'hung') return null;
  const refusal = refusalOf(session, 'endProcess');
  return (
    <div class="problem" role="alert">
      <Icon name="warning" />
      <span class="grow">
        <strong>{agent.value.label} is not responding. </strong>
        {refusal?.reason ?? 'You can wait for it, or end its process.'}
      </span>
      {!refusal && <Button onClick={() => tell('endProcess', {})}>End Process…</Button>}
    </div>
  );
}

function Review(): JSX.Element | null {
  const [open, setOpen] = useState(false);
  const { review } = view.session.value;
  if (!review) return null;
  return (
    <section class="tray" aria-label="Review">
      <Findings
        review={review}
        findings={view.findings.value.filter(({ status }) => status === 'open')}
        open={open}
        onToggle={() => setOpen(!open)}
      />
      <ReviewerChanged session={view.session.value} />
      {review.state === 'running' && view.session.value.readOnly && agent.value.lacks.readOnly && (
        <div class="tray-title">{agent.value.lacks.readOnly}</div>
      )}
    </section>
  );
}

function Overlaps(): JSX.Element {
  const others = [...Map.groupBy(view.session.value.overlaps ?? [], ({ key }) => key)];
  return (
    <>
      {others.map(([key, files]) => (
        <div key={key} class="aside line" role="note">
          <Icon name="warning" />
          <button type="button" class="link-button ellipsis" onClick={() => tell('openSession', { key })}>
            {files[0]?.title}
          </button>
          <span class="ellipsis grow">has also changed {files.map(({ path }) => path).join(', ')}</span>
        </div>
      ))}
    </>
  );
}

function Warning(): JSX.Element | null {
  const [dismissed, dismiss] = useState<string | null>(null);
  const warning = view.warning.value;
  return warning && warning !== dismissed ? (
    <div class="aside line" role="status">
      <Icon name="warning" />
      <span class="grow">{warning}</span>
      <IconButton icon="close" label="Dismiss warning" onClick={() => dismiss(warning)} />
    </div>
  ) : null;
}

function Notices(): JSX.Element {
  const { continuedIn } = view.session.value;
  const shown = notice.value;
  const passing = offline.value ?? view.note.value;
  return (
    <>
      {continuedIn && (
        <div class="aside line">
          <Icon name="arrow-right" />
          This conversation was cleared.
          <button type="button" class="link-button" onClick={() => tell('openSession', { key: continuedIn })}>
            Open where it continued
          </button>
        </div>
      )}
      {passing && (
        <div class="aside line" role="status">
          <Icon name="sync" spin />
          <span>{passing}</span>
        </div>
      )}
      {shown && (
        <div class="aside line" role={shown.isError ? 'alert' : 'status'}>
          <span class={shown.isError ? 'error-text grow' : 'grow'}>{shown.text}</span>
          {shown.action && (
            <button
              type="button"
              class="link-button"
              onClick={() => {
                notice.value = null;
                shown.action?.run();
              }}
            >
              {shown.action.label}
            </button>
          )}
          <IconButton icon="close" label="Dismiss message" onClick={() => (notice.value = null)} />
        </div>
      )}
    </>
  );
}

/** For a stopped session of an agent whose files Muster cannot read. */
function Load(): JSX.Element | null {
  const { files, resume } = agent.value.lacks;
  const { id, process } = view.session.value;
  if (!files || resume || !id || process.value !== 'stopped') return null;
  return (
    <div class="read-only">
      <Icon name="info" />
      <span class="grow">{files}</span>
      <Button primary onClick={() => tell('run', { action: 'return' })}>
        Load
      </Button>
    </div>
  );
}

function ReadOnly({ reason }: { reason: string }): JSX.Element {
  const { owner, host, parent, process } = view.session.value;
  const action = (label: string, name: Args<'run'>['action'], primary = false): JSX.Element => (
    <Button primary={primary} onClick={() => tell('run', { action: name })}>
      {label}
    </Button>
  );
  const elsewhere = owner === 'other' && !parent;
  return (
    <div class="read-only">
      <Icon name="eye" />
      <span class="grow" role="status">
        {reason}
      </span>
      {elsewhere && action('Go There', 'return', true)}
      {elsewhere && !host && action('Continue in Muster', 'continueInMuster')}
      {!host && process.value === 'stopped' && agent.value.lacks.resume && action('Hand Off…', 'handOff', true)}
      {allows(view.session.value, 'host') && action(`Resume on ${host}…`, 'resumeOnHost', true)}
      {process.value === 'unknown' && action('Check Again', 'checkAgain')}
    </div>
  );
}

/** All that stays below the transcript: what the agent waits for, what is queued, and the composer. */
export function Dock(): JSX.Element {
  const reason = readOnly.value;
  return (
    <footer class="dock">
      <div class="column">
        <div class="dock-items">
          <Requests />
          <Load />
          <Hung />
          <Setup />
          <Problem />
          <HeldBack />
          <Queue />
          <Tasks />
          <Review />
          <UndoNote />
          <Attempts />
        </div>
        <Overlaps />
        <Warning />
        <Notices />
        <WorktreeBar />
        <NewWorktree />
        {view.session.value.worktreeGone ? <WorktreeGone /> : reason ? <ReadOnly reason={reason} /> : <Composer />}
      </div>
    </footer>
  );
}
