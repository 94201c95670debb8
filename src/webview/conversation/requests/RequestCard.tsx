import type { JSX } from 'preact';
import type { Answer, Choice, PendingRequest } from '../../../extension/protocol/requests.ts';
import { count } from '../../../extension/protocol/text.ts';
import { Button } from '../../controls/Button.tsx';
import { Icon } from '../../controls/Icon.tsx';
import { onKeys } from '../../controls/keys.ts';
import { Markdown } from '../../markdown/Markdown.tsx';
import { focusComposer } from '../composer/draft.ts';
import { markdownActions, showError, tell } from '../host.ts';
import { forget, useKept } from '../kept.ts';
import { CallDetails } from '../messages/ToolCard.tsx';
import { type Given, NOTHING, QuestionField } from './QuestionField.tsx';

/** Moves the focus into the first request. False if there is none. */
export function focusRequest(): boolean {
  const first =
    document.querySelector<HTMLElement>('.dock .request fieldset input') ??
    document.querySelector<HTMLElement>('.dock .request vscode-button[appearance="primary"]');
  first?.focus();
  return !!first;
}

/** A request with every choice that the agent offers. Key it by the request's id. */
export function RequestCard({
  request,
  linkedKey,
  showsSaid,
  onAnswer,
}: {
  request: PendingRequest;
  linkedKey?: string;
  /** The agent's words before the request are not already in view. */
  showsSaid: boolean;
  onAnswer(answer: Answer): Promise<unknown>;
}): JSX.Element {
  const { id, title, reason, call, questions = [], choices, url, from, said, cautious } = request;
  const isSecret = (questionId: string): boolean =>
    questions.some((question) => question.id === questionId && question.secret);
  const [given = {}, setGiven] = useKept<Record<string, Given>>(`answers ${id}`, (all) =>
    Object.fromEntries(Object.entries(all).filter(([questionId]) => !isSecret(questionId))),
  );
  const [why = '', setWhy] = useKept<string>(`reason ${id}`);
  const choose = (choice: Choice | undefined): void => {
    if (!choice) return;
    const answers = Object.fromEntries(
      Object.entries(given).map(([question, { picked, typed }]) => [
        question,
        typed.trim() ? [...picked, typed] : picked,
      ]),
    );
    onAnswer({
      choice: choice.id,
      answers: choice.allows ? answers : undefined,
      reason: choice.takesReason ? why : undefined,
    }).then(() => [`answers ${id}`, `reason ${id}`].forEach(forget), showError);
  };
  const denial = choices.find(({ takesReason }) => takesReason);
  // On a question the digits belong to its options.
  const takesDigits = !cautious && !questions.length;
  const numbered = onKeys(
    Object.fromEntries(takesDigits ? choices.map((choice, index) => [String(index + 1), () => choose(choice)]) : []),
  );
  const usual = cautious ? choices.find(({ allows }) => !allows) : choices[0];
  const lasting = choices.filter(({ detail }) => detail);
  return (
    <section class="request" aria-label={title} onKeyDown={onKeys({ Escape: focusComposer })}>
      <div class="request-title line" role="alert">
        <Icon name={questions.length ? 'question' : 'shield'} />
        <strong>{title}</strong>
        {questions.length > 1 && <span class="muted ellipsis">{count(questions.length, 'question')}</span>}
        {from && <span class="muted ellipsis">from subagent “{from}”</span>}
      </div>
      <div class="request-body">
        {said && showsSaid && (
          <blockquote class="said scrolls" tabIndex={0}>
            <Markdown text={said} actions={markdownActions} />
          </blockquote>
        )}
        {reason && <p>{reason}</p>}
        {call && (
          <div class="tool-body">
            <CallDetails call={call} source={{ requestId: id, linkedKey }} />
          </div>
        )}
        {url && (
          <p>
            <button type="button" class="link-button url" onClick={() => tell('openLink', { url })}>
              {url}
            </button>
          </p>
        )}
        <div onKeyDown={onKeys({ Enter: () => cautious || choose(choices[0]) })}>
          {questions.map((question) => (
            <QuestionField
              key={question.id}
              question={question}
              group={`${id} ${question.id}`}
              given={given[question.id] ?? NOTHING}
              onChange={(next) => setGiven({ ...given, [question.id]: next })}
            />
          ))}
        </div>
      </div>
      <div class="buttons">
        <div class="choices" onKeyDown={numbered}>
          {choices.map((choice, index) => (
            <Button
              key={choice.id}
              primary={choice === usual}
              title={takesDigits ? `${choice.detail ?? choice.label} (${index + 1})` : choice.detail}
              onClick={() => choose(choice)}
            >
              {choice.label}
            </Button>
          ))}
        </div>
        {denial && (
          <input
            class="field reason"
            aria-label={`Reason, sent with ${denial.label}`}
            placeholder="Or say what to do instead…"
            value={why}
            onInput={(event) => setWhy(event.currentTarget.value)}
            onKeyDown={onKeys({ Enter: () => choose(denial) })}
          />
        )}
      </div>
      {lasting.length > 0 && (
        <dl class="grants muted">
          {lasting.map(({ id: key, label, detail }) => (
            <div key={key}>
              <dt>{label}</dt>
              <dd>{detail}</dd>
            </div>
          ))}
        </dl>
      )}
    </section>
  );
}
