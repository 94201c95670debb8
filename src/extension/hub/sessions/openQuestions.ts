// Questions that an agent asked without waiting. The transcript holds them, and the answer is a prompt.
import { type Answer, answerLine, type Choice, type PendingRequest } from '../../protocol/requests.ts';
import type { Entry } from './entry.ts';

const DISMISS: Choice = { id: 'dismiss', label: 'Dismiss', allows: false };

/** The questions that the person has neither answered nor dismissed, as a request. */
export function openQuestions({ summary, dismissedAt = 0 }: Entry): PendingRequest | undefined {
  const { questions, askedAt: at = 0 } = summary ?? {};
  if (!questions?.length || at <= dismissedAt) return undefined;
  return {
    id: `questions-${at}`,
    at,
    title: questions.length > 1 ? 'Questions for you' : 'A question for you',
    questions: questions.map((question) => ({ ...question, optional: questions.length > 1 })),
    choices: [{ id: 'allow', label: 'Submit', allows: true }, DISMISS],
  };
}

/** The prompt that gives an answer. */
export function answerPrompt({ questions = [] }: PendingRequest, { answers = {} }: Answer): string {
  const lines = questions.flatMap(({ id, text }) =>
    answers[id]?.some(Boolean) ? answerLine(text, answers[id].join(', ')) : [],
  );
  if (!lines.length) throw new Error('Answer at least one question.');
  return lines.join('\n');
}
