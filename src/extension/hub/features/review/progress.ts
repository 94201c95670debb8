import type { PlacedThread, ReviewState } from '../../../protocol/review.ts';
import type { Database } from '../../base/database.ts';
import type { State } from '../../runtime/states.ts';
import type { Turns } from '../../runtime/turns.ts';
import { ownerOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import { SessionTable } from '../../sessions/sessionTable.ts';

interface Review {
  /** The prompt that asks for the review, and the latest turn that has worked on it. */
  promptId?: string;
  turnId?: string;
  completed?: boolean;
  /** Muster turned down one of its findings. */
  refused?: boolean;
}

/** How far each session that was started as a review has got. */
export class ReviewProgress {
  private readonly reviews: SessionTable<Review>;

  constructor(
    db: Database,
    list: SessionList,
    private readonly turns: Turns,
  ) {
    this.reviews = new SessionTable(db, 'reviews', list, 'conversation');
    turns.beforeTurn((key, { id, promptId, continues }) => {
      const review = this.reviews.get(key);
      const isIts = (promptId && promptId === review?.promptId) || (continues && continues === review?.turnId);
      if (isIts) this.reviews.update(key, { turnId: id });
    });
    turns.turnEnded((key, { id, outcome }) => {
      if (outcome === 'finished' && id === this.reviews.get(key)?.turnId) this.reviews.update(key, { completed: true });
    });
  }

  begin(key: string, promptId: string | undefined): void {
    this.reviews.set(key, { promptId });
  }

  isReview(key: string): boolean {
    return !!this.reviews.get(key);
  }

  /**
   * Notes that Muster refused a finding. If it refused them all, the review reads as incomplete, not as "no findings".
   */
  noteRefusal(key: string): void {
    if (this.isReview(key)) this.reviews.update(key, { refused: true });
  }

  takeRefusal(key: string): boolean {
    const refused = !!this.reviews.get(key)?.refused;
    if (refused) this.reviews.update(key, { refused: undefined });
    return refused;
  }

  /** For a review, or for any session that has made findings. */
  stateOf({ entry, problem }: State, threads: PlacedThread[], running: boolean): ReviewState | undefined {
    const own = threads.filter(({ comments }) => comments[0]?.source?.owner === ownerOf(entry));
    const [review, turn] = [this.reviews.get(entry.key), this.turns.last(entry.key)];
    if (!review && !own.length) return undefined;
    // A session that has gone on to another prompt is no longer reviewing.
    const lastPromptAt = Math.max(entry.summary?.promptAt ?? 0, turn?.outcome === 'running' ? turn.startedAt : 0);
    const movedOn = own.every(({ comments }) => comments[0]!.at < lastPromptAt);
    const complete = review
      ? review.completed && (own.length > 0 || !review.refused)
      : movedOn || (entry.summary?.turn === 'finished' && !problem);
    const state = complete ? 'complete' : running ? 'running' : 'incomplete';
    return { state, open: own.filter(({ status }) => status === 'open').length, total: own.length };
  }
}
