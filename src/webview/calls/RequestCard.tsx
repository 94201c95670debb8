import type { JSX } from 'preact';
import { type Answer, CHANGED_PARTS, type Choice, type PendingRequest } from '../../extension/protocol/requests.ts';
import { count } from '../../extension/protocol/text.ts';
import { Button } from '../controls/Button.tsx';
import { Icon } from '../controls/Icon.tsx';
import { forget, useKept } from '../controls/kept.ts';
import { onKeys } from '../controls/keys.ts';
import { Markdown } from '../markdown/Markdown.tsx';
import { CallDetails } from './CallDetails.tsx';
import type { CallActions } from './Diff.tsx';
import { Parts } from './Parts.tsx';
import { type Given, NOTHING, QuestionField } from './QuestionField.tsx';

export interface RequestActions extends CallActions {
  showError(error: unknown): void;
  /** Takes the focus out of the request. */
  leave(): void;
}

/** A request with every choice that the agent offers. Key it by the request's id. */
export function RequestCard({
  request,
  actions,
  showsDigits,
  showsSaid,
  onAnswer,
}: {
  request: PendingRequest;
  actions: RequestActions;
  /** Each choice shows the digit that picks it. */
  showsDigits?: boolean;
  /** The agent's words before the request are not already in view. */
  showsSaid: boolean;
  /** Returns nothing if it does not take the answer, which then stays as it was typed. */
  onAnswer(answer: Answer): Promise<unknown> | undefined;
}): JSX.Element {
  const { id, title, reason, call, parts, questions = [], choices, url, from, said, cautious } = request;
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
    })?.then(() => [`answers ${id}`, `reason ${id}`].forEach(forget), actions.showError);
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
    <section class="request" aria-label={title} onKeyDown={onKeys({ Escape: actions.leave })}>
      <div class="request-title line" role="alert">
        <Icon name={questions.length ? 'question' : 'shield'} />
        <strong>{title}</strong>
        {questions.length > 1 && <span class="muted ellipsis">{count(questions.length, 'question')}</span>}
        {from && <span class="muted ellipsis">from subagent “{from}”</span>}
      </div>
      <div class="request-body">
        {said && showsSaid && (
          <blockquote class="said scrolls" tabIndex={0}>
            <Markdown text={said} actions={actions} />
          </blockquote>
        )}
        {reason && <p>{reason}</p>}
        {parts && (
          <Parts
            parts={parts}
            changed={given[CHANGED_PARTS]?.picked ?? []}
            onChange={(picked) => setGiven({ [CHANGED_PARTS]: { ...NOTHING, picked } })}
          />
        )}
        {call && !parts && (
          <div class="tool-body">
            <CallDetails call={call} actions={actions} isRequest />
          </div>
        )}
        {url && (
          <p>
            <button type="button" class="link-button url" onClick={() => actions.openLink(url)}>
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
              {showsDigits && takesDigits && <kbd aria-hidden="true" data-key={index + 1} />}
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
