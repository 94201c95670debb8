// Questions that an agent asked without waiting. The transcript holds them, and the answer is a prompt.
import { type Answer, answerLine, type Choice, type PendingRequest } from '../../protocol/requests.ts';
import type { Entry } from '../sessions/entry.ts';

/** An agent has written a prompt by this long after it was sent. */
const WRITE_MS = 5000;
const DISMISS: Choice = { id: 'dismiss', label: 'Dismiss', allows: false };

/** The questions that the person has neither answered nor dismissed, as a request. */
export function openQuestions({
  summary,
  dismissedAt = 0,
  writtenAt = 0,
  sentAt = 0,
}: Entry): PendingRequest | undefined {
  const { questions, askedAt: at = 0, promptAt = 0 } = summary ?? {};
  // Whatever the person says next is the answer, but not a prompt that they had queued in Muster before the question.
  const answered = writtenAt > at || (promptAt > at && (sentAt < at || promptAt > sentAt + WRITE_MS));
  if (!questions?.length || answered || at <= dismissedAt) return undefined;
  return {
    // It stays the same request as further questions join it.
    id: `questions ${questions[0]!.id}`,
    at,
    holdsNothingUp: true,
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
