// Ranges of local days, as ISO days with both ends included.
import { DAY_MS } from '../../extension/protocol/time.ts';

export interface Range {
  since?: string;
  until?: string;
}

export const RANGES = {
  today: 'Today',
  week: 'Last 7 days',
  month: 'Last 30 days',
  thisMonth: 'This month',
  lastMonth: 'Last month',
  all: 'All time',
  custom: 'Custom',
};
export type RangeName = keyof typeof RANGES;

/** With more days than this, a bar of the chart is a week, or several. */
const MOST_BARS = 120;

const isoDay = (time: number): string => new Date(time).toISOString().slice(0, 10);

export function rangeOf(name: RangeName, now: Date): Range {
  const day = (months: number, date: number): string =>
    isoDay(Date.UTC(now.getFullYear(), now.getMonth() + months, date));
  const back = (days: number): Range => ({ since: day(0, now.getDate() - days), until: day(0, now.getDate()) });
  if (name === 'lastMonth') return { since: day(-1, 1), until: day(0, 0) };
  return name === 'all' ? {} : back({ today: 0, week: 6, month: 29, custom: 29, thisMonth: now.getDate() - 1 }[name]);
}

/** The stretches that the chart's bars stand for. */
export function barsOf(since: string, until: string): Required<Range>[] {
  const [start, end] = [Date.parse(since), Date.parse(until)];
  const days = (end - start) / DAY_MS + 1;
  const step = days > MOST_BARS ? 7 * Math.ceil(days / MOST_BARS / 7) : 1;
  return Array.from({ length: Math.ceil(days / step) }, (_, index) => ({
    since: isoDay(start + index * step * DAY_MS),
    until: isoDay(Math.min(end, start + ((index + 1) * step - 1) * DAY_MS)),
  }));
}

/** "Jan 2", with the year if that is not this one. */
export const dayLabel = (day: string): string =>
  new Date(day).toLocaleDateString('en', {
    timeZone: 'UTC',
    month: 'short',
    day: 'numeric',
    year: day.startsWith(String(new Date().getFullYear())) ? undefined : 'numeric',
  });
