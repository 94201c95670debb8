import type { Answer, PendingRequest, Question } from '../../protocol/requests.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { withoutInlineMarks } from '../../protocol/text.ts';
import { inert } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { askText, pick, pickMany } from '../quickInput.ts';
import * as vscode from '../vscode.ts';

/** A dialog shows a request whole or not at all. */
const DIALOG_CHARACTERS = 1500;
const DIALOG_LINES = 25;
const PICKER_CHARACTERS = 400;

async function answerQuestion(
  { text, options, multiple, freeText, secret }: Question,
  said?: string,
): Promise<string[] | undefined> {
  const prompt = inert([said, text].filter(Boolean).join(' '));
  const typeOne = async (value = ''): Promise<string[] | undefined> => {
    const typed = await askText({ prompt, value, valueSelection: [value.length, value.length], password: secret });
    return typed === undefined ? undefined : [typed].filter(Boolean);
  };
  if (!options.length) return typeOne();
  const items = options.map(({ label, description }) => ({
    value: label,
    label: inert(label),
    description: inert(description ?? ''),
  }));
  const other = { value: '', label: 'Another Answer…', description: '', alwaysShow: true };
  const how = { prompt, placeHolder: text, stays: true };
  if (multiple) return (await pickMany(items, how))?.map(({ value }) => value);
  let begun = '';
  // Unsorted, so that any choice that matches comes before the other answer.
  const chosen = await pick(freeText ? [...items, other] : items, {
    ...how,
    sortByLabel: false,
    onTyped: (typed) => (begun = typed),
  });
  return chosen === other ? typeOne(begun) : chosen && [chosen.value];
}

function detailOf({ said, call, reason, choices, url }: PendingRequest): string {
  const edits = (call?.edits ?? [])
    .flatMap(({ path, hunks }) => [path, ...hunks.flatMap(({ lines }) => lines)])
    .join('\n');
  const grants = choices
    .filter(({ detail }) => detail)
    .map(({ label, detail }) => `${label}: ${detail}`)
    .join('\n');
  const subject = edits || (call?.tool === 'command' ? `$ ${call.input ?? call.text}` : (call?.input ?? call?.text));
  return [said && `“${withoutInlineMarks(said)}”`, subject, reason, url, grants].filter(Boolean).join('\n\n');
}

/** Undefined if the person backs out, and "open" if only the conversation can show the request. */
async function ask(request: PendingRequest, title: string): Promise<Answer | 'open' | undefined> {
  const { said, questions } = request;
  if (
    questions?.some(({ options }) => options.some(({ preview }) => preview)) ||
    (questions && (said?.length ?? 0) > PICKER_CHARACTERS)
  )
    return 'open';
  if (questions) {
    const answers: Record<string, string[]> = {};
    for (const question of questions) {
      const given = await answerQuestion(question, said && withoutInlineMarks(said));
      if (!given) return undefined;
      answers[question.id] = given;
    }
    return { choice: request.choices[0]?.id ?? '', answers };
  }
  const detail = detailOf(request);
  if (
    request.call?.tool === 'plan' ||
    (request.parts?.length ?? 0) > 1 ||
    detail.length > DIALOG_CHARACTERS ||
    detail.split('\n').length > DIALOG_LINES
  )
    return 'open';
  // Enter takes a dialog's first button, so that one decides nothing.
  const open = { id: '', title: 'Open Session' };
  // What allows for longer comes after the plain yes and no.
  const choices = request.choices.toSorted((a, b) => Number(!!a.detail) - Number(!!b.detail));
  const items = [open, ...choices.map(({ id, label }) => ({ id, title: label }))];
  const chosen = await vscode.window.showInformationMessage(
    inert(`${title}: ${request.title}`),
    { modal: true, detail },
    ...items,
  );
  return chosen === open ? 'open' : chosen && { choice: chosen.id };
}

/** Answers a session's request without opening its conversation. */
export async function answerRequest({ hub, tabs }: Parts, { key, title, request }: SessionRow): Promise<void> {
  if (!request) throw new Error('This session has no request that Muster can answer.');
  const answer = await ask(request, title);
  if (answer === 'open') await tabs.show(key, { effect: { type: 'focusComposer' } });
  else if (answer) await hub.call.act(key, 'answer', { requestId: request.id, answer });
}
