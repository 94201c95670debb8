import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Answer, Choice, PendingRequest, Question } from '../../../extension/protocol/requests.ts';
import { Button } from '../../controls/Button.tsx';
import { Icon } from '../../controls/Icon.tsx';
import { onKeys } from '../../controls/keys.ts';
import { focusComposer } from '../composer/draft.ts';
import { tell } from '../host.ts';
import { CallDetails } from '../messages/ToolCard.tsx';

interface Given {
  picked: string[];
  typed: string;
}

function QuestionField({
  question,
  group,
  given,
  onChange,
}: {
  question: Question;
  group: string;
  given: Given;
  onChange(given: Given): void;
}): JSX.Element {
  const { text, options, multiple, freeText, secret, optional } = question;
  const pick = (label: string): void =>
    onChange(
      multiple
        ? {
            ...given,
            picked: given.picked.includes(label)
              ? given.picked.filter((each) => each !== label)
              : [...given.picked, label],
          }
        : { picked: [label], typed: '' },
    );
  return (
    <fieldset>
      <legend>
        {text}
        {optional && <span class="muted"> (optional)</span>}
      </legend>
      {options.map(({ label, description }) => (
        <label key={label} class="option">
          <input
            type={multiple ? 'checkbox' : 'radio'}
            name={group}
            checked={given.picked.includes(label)}
            onChange={() => pick(label)}
          />
          <span>
            {label} {description && <span class="muted">{description}</span>}
          </span>
        </label>
      ))}
      {freeText && (
        <input
          class="field"
          type={(secret ? 'password' : 'text') as 'text'}
          aria-label={options.length ? 'Another answer' : text}
          placeholder={options.length ? 'Another answer' : undefined}
          value={given.typed}
          onInput={(event) => onChange({ picked: multiple ? given.picked : [], typed: event.currentTarget.value })}
        />
      )}
    </fieldset>
  );
}

const NOTHING: Given = { picked: [], typed: '' };

/** Moves the focus into the first request. False if there is none. */
export function focusRequest(): boolean {
  const first =
    document.querySelector<HTMLElement>('.dock .request fieldset input') ??
    document.querySelector<HTMLElement>('.dock .request vscode-button');
  first?.focus();
  return !!first;
}

/** A request with every choice that the agent offers. Key it by the request's id. */
export function RequestCard({
  request,
  linkedKey,
  onAnswer,
}: {
  request: PendingRequest;
  linkedKey?: string;
  onAnswer(answer: Answer): void;
}): JSX.Element {
  const { id, title, reason, call, questions = [], choices, url, from } = request;
  const [given, setGiven] = useState<Record<string, Given>>({});
  const [why, setWhy] = useState('');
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
    });
  };
  const denial = choices.find(({ takesReason }) => takesReason);
  const numbered = onKeys(
    Object.fromEntries(choices.map((choice, index) => [String(index + 1), () => choose(choice)])),
  );
  const lasting = choices.filter(({ detail }) => detail);
  return (
    <section class="request" aria-label={title} onKeyDown={onKeys({ Escape: focusComposer })}>
      <div class="request-title line" role="alert">
        <Icon name={questions.length ? 'question' : 'shield'} />
        <strong>{title}</strong>
        {from && <span class="muted ellipsis">from subagent “{from}”</span>}
      </div>
      <div class="request-body">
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
        <div onKeyDown={onKeys({ Enter: () => choose(choices[0]) })}>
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
              primary={index === 0}
              title={`${choice.detail ?? choice.label} (${index + 1})`}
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
