// Questions that an agent asked without waiting. The transcript holds them, and the answer is a prompt.
import type { Answer, Choice, PendingRequest } from '../../protocol/requests.ts';
import { answerLine } from '../agents/choices.ts';
import type { Database } from '../base/database.ts';
import type { Entry } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import type { SeenTimes } from '../sessions/seen.ts';
import { SessionTable } from '../sessions/sessionTable.ts';

/** An agent has written a prompt by this long after it was sent. */
const WRITE_MS = 5000;
const DISMISS: Choice = { id: 'dismiss', label: 'Dismiss', allows: false };

/** When the person last wrote a prompt in Muster, and when Muster last sent one, which may have waited in the queue. */
export class PromptTimes extends SessionTable<{ writtenAt?: number; sentAt?: number }> {
  constructor(db: Database, list: SessionList) {
    super(db, 'prompt_times', list, 'conversation');
  }
}

/** The questions that the person has neither answered nor dismissed, as a request. */
export function openQuestions(
  { summary }: Entry,
  { dismissedAt = 0 }: SeenTimes,
  { writtenAt = 0, sentAt = 0 }: ReturnType<PromptTimes['get']> = {},
): PendingRequest | undefined {
  const { questions, askedAt: at = 0, promptAt = 0 } = summary ?? {};
  // Whatever the person says next is the answer, but not a prompt that they had queued in Muster before the question.
  const answered = writtenAt > at || (promptAt > at && (sentAt < at || promptAt > sentAt + WRITE_MS));
  if (!questions?.length || answered || at <= dismissedAt) return undefined;
  return {
    // It stays the same request as further questions join it.
    id: `questions ${questions[0]!.id}`,
    at,
    nonBlocking: true,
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
