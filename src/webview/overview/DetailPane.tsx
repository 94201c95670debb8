// One session in full: what it was asked, what it said, what it waits for, and what can be done.
import type { JSX } from 'preact';
import { topicOf } from '../../extension/protocol/map.ts';
import { mentionsIn } from '../../extension/protocol/mentions.ts';
import { BULK_ACTIONS, type BulkAction, type Detail, type OverviewAction } from '../../extension/protocol/overview.ts';
import { MOODS } from '../../extension/protocol/status.ts';
import { ago, count } from '../../extension/protocol/text.ts';
import { costLabel } from '../../extension/protocol/usage.ts';
import { type RequestActions, RequestCard } from '../calls/RequestCard.tsx';
import { Button } from '../controls/Button.tsx';
import { doubtLabel } from '../controls/doubtLabel.ts';
import { Icon, IconButton } from '../controls/Icon.tsx';
import { useKept } from '../controls/kept.ts';
import { onKeys } from '../controls/keys.ts';
import { Markdown } from '../markdown/Markdown.tsx';
import { act, answer, answerAll, hasJustAppeared, run, takesKeys } from './acting.ts';
import { Changes, Check } from './cells.tsx';
import { focusFace } from './navigation.ts';
import { agentOf, data, dialog, peeks, projectName, select, showError, tell, ticked } from './state.ts';
import { Key } from './State.tsx';
import { classes, shortModel } from './words.ts';

const isBulk = (action: OverviewAction): action is BulkAction => (BULK_ACTIONS as readonly string[]).includes(action);

const actionsFor = ({ session: { key }, request, workdir }: Detail): RequestActions => ({
  workdir,
  showError,
  leave: focusFace,
  openLink: (url) => tell('openLink', { url }),
  copy: (text) => tell('copy', { text }),
  openReference: (reference) => tell('openReference', { ...reference, key }),
  openDiff: (index) => tell('openDiff', { key, requestId: request?.id ?? '', index }),
});

function Reply({ detail: { session, keys } }: { detail: Detail }): JSX.Element {
  const [text = '', setText] = useKept<string>(`reply ${session.key}`);
  const send = (): void => {
    if (!text.trim()) return;
    setText(undefined);
    // A reply that was refused is not lost.
    void act('prompt', { text }, keys).then((sent) => sent || setText(text));
  };
  return (
    <textarea
      class="field reply"
      aria-label="Reply"
      placeholder={keys.length > 1 ? `Reply to all ${keys.length} (R)` : 'Reply (R)'}
      value={text}
      onInput={(event) => setText(event.currentTarget.value || undefined)}
      onKeyDown={onKeys({ Enter: send })}
    />
  );
}

function Actions({ detail, inInbox }: { detail: Detail; inInbox?: boolean }): JSX.Element {
  const { can, keys, session, request, elsewhere, continueLabel, claimed } = detail;
  const snooze = (): void => {
    ticked.value = new Set();
    dialog.value = 'snooze';
  };
  const needsReturn = !!elsewhere && !request;
  const offers: [action: OverviewAction, label: string, key?: string, applies?: unknown][] = [
    ['return', 'Return', needsReturn && inInbox ? 'Enter' : '', needsReturn || !inInbox],
    ['continue', continueLabel, 'C'],
    ['endProcess', 'End Process…'],
    ['openSession', 'Open', 'O'],
    ['reviewSession', 'Review', 'V', !request],
    ['land', 'Land…', 'L', !request && session.mood !== 'working'],
    ['undoTurn', 'Undo…', 'U', !request],
    ['interrupt', 'Interrupt', '.', !inInbox],
    ['snooze', 'Snooze…', 'S'],
    ['wake', session.word === 'Snoozed' ? 'Unsnooze' : 'Do Not Continue', inInbox ? 'S' : ''],
    ['dismiss', 'Mark Seen', 'D'],
    ['archive', 'Archive', 'E', !request],
    ['unarchive', 'Unarchive'],
    ['setPurpose', 'Set Purpose…', 'P', !inInbox],
    ['linkTask', `Link to ${claimed}`],
  ];
  const perform = (action: OverviewAction): void => {
    if (inInbox && hasJustAppeared()) return;
    if (action === 'snooze') snooze();
    else if (isBulk(action)) void act(action, {}, keys);
    else run(action, session.key);
  };
  return (
    <div class="buttons offers">
      {offers
        .filter(([action, , , applies = true]) => applies && can.includes(action))
        .map(([action, label, key]) => (
          <Button
            key={action}
            primary={action === 'continue' || (action === 'return' && needsReturn)}
            onClick={() => perform(action)}
          >
            {key && <Key name={key} />}
            {label}
          </Button>
        ))}
    </div>
  );
}

function Twins({ twins }: Pick<Detail, 'twins'>): JSX.Element | null {
  if (!twins) return null;
  return (
    <section class="twins" aria-label="The same command">
      <div class="buttons">
        <span class="grow">{count(twins.length, 'session')} in this repository ask to run this command.</span>
        <Button onClick={() => answerAll(true)}>
          <Key name="Shift+A" />
          Allow All
        </Button>
        <Button onClick={() => answerAll(false)}>
          <Key name="Shift+N" />
          Deny All
        </Button>
      </div>
      <ul class="muted scrolls" tabIndex={0}>
        {twins.map(({ key, title }) => (
          <li key={key} class="ellipsis">
            {title}
          </li>
        ))}
      </ul>
    </section>
  );
}

export function DetailPane({ detail, inInbox }: { detail: Detail; inInbox?: boolean }): JSX.Element {
  const { session, state, said, problem, request, elsewhere, keys, facts, related, can } = detail;
  const { mood, since, changes, check, cost, plan, contextPercent, stale } = session;
  const [agent, actions] = [agentOf(session.agent), actionsFor(detail)];
  const close = (): void => {
    peeks.value = false;
    focusFace();
  };
  return (
    <section
      class={classes('detail', inInbox && !takesKeys.value && 'new')}
      aria-label={inInbox ? 'Selected item' : 'Selected session'}
    >
      <header>
        <div class="line">
          <span class={`state ${mood}`}>
            <Icon name={MOODS[mood]} />
            <span class="word">{state}</span>
            {since !== undefined && session.word !== 'Snoozed' && (
              <span class="age">
                {ago(since, data.value!.at)}
                {stale && ', stale'}
              </span>
            )}
          </span>
          <span class="grow muted">{keys.length > 1 && `with ${count(keys.length - 1, 'other session')}`}</span>
          {!inInbox && <IconButton icon="close" label="Close Details" onClick={close} />}
        </div>
        <h2>{session.title}</h2>
        <p class="line muted">
          <Icon name={agent.icon} />
          <span class="ellipsis">
            {[agent.label, shortModel(session), projectName(session), topicOf(session) ?? session.branch]
              .filter(Boolean)
              .join(' · ')}
          </span>
        </p>
      </header>
      {said?.prompt && said.prompt !== session.title && (
        <p class="asked scrolls" tabIndex={0} role="group" aria-label="Its last prompt">
          {mentionsIn(said.prompt).rest}
        </p>
      )}
      {said?.answer && !request?.said && (
        <div class="said-last scrolls" tabIndex={0} role="group" aria-label="Its last reply">
          <Markdown text={said.answer} actions={actions} />
        </div>
      )}
      {problem && <p class={`cause ${mood}`}>{problem}</p>}
      {elsewhere && !request && <p class="muted">{elsewhere}</p>}
      {request && (
        <RequestCard
          key={request.id}
          request={request}
          actions={actions}
          showsSaid
          showsDigits={inInbox}
          onAnswer={(given) => answer(detail, given)}
        />
      )}
      {request && <Twins twins={detail.twins} />}
      <p class="figures">
        {changes &&
          (can.includes('showChanges') ? (
            <button
              type="button"
              class="line link-button"
              title="Show Changed Files (F)"
              onClick={() => run('showChanges', session.key)}
            >
              {count(changes.files, 'file')} <Changes changes={changes} />
            </button>
          ) : (
            <Changes changes={changes} />
          ))}
        {!!changes?.doubtful && <span class="muted">{doubtLabel(changes)}</span>}
        {check && <Check check={check} inFull />}
        {plan && (
          <span>
            {plan[0]} of {count(plan[1], 'step')}
          </span>
        )}
        {cost && cost.usd !== null && <span title="An estimate at list prices">{costLabel(cost)}</span>}
        {contextPercent !== undefined && <span>{contextPercent}% context</span>}
      </p>
      {inInbox && !request && can.includes('prompt') && <Reply detail={detail} />}
      <Actions detail={detail} inInbox={inInbox} />
      {!inInbox &&
        related.map(({ key, title, relation }) => (
          <p key={key} class="line">
            <span class="muted relation">{relation}</span>
            <button type="button" class="link-button ellipsis" onClick={() => select(key)}>
              {title}
            </button>
          </p>
        ))}
      {!inInbox && (
        <ul class="facts muted">
          {facts.map((fact) => (
            <li key={fact}>{fact}</li>
          ))}
        </ul>
      )}
    </section>
  );
}
