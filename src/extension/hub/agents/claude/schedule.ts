import { type Json, num, obj } from '../../../protocol/json.ts';

/** The CLI keeps a wake-up within these bounds, and may be a little late. */
const [SOONEST_SECONDS, LATEST_SECONDS, LATE_SECONDS] = [60, 3600, 120];

/** The timers that the agent has set itself, as /loop does. They end with its process. */
export class Schedule {
  /** A job that fires only once leaves no sign of that, and so still counts. */
  private jobs = 0;
  private wakesBy = 0;

  get isPending(): boolean {
    return this.jobs > 0 || Date.now() < this.wakesBy;
  }

  /** Takes note of one block of a reply. */
  take({ name, input }: Json): void {
    if (name === 'CronCreate') this.jobs++;
    if (name === 'CronDelete') this.jobs = Math.max(0, this.jobs - 1);
    if (name !== 'ScheduleWakeup') return;
    const { stop, delaySeconds } = obj(input);
    const seconds = Math.min(Math.max(num(delaySeconds) ?? LATEST_SECONDS, SOONEST_SECONDS), LATEST_SECONDS);
    this.wakesBy = stop ? 0 : Date.now() + (seconds + LATE_SECONDS) * 1000;
  }
}
