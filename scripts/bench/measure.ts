import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export async function timed(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function repeated<T = number>(times: number, sample: (index: number) => Promise<T>): Promise<T[]> {
  const samples: T[] = [];
  for (let index = 0; index < times; index++) samples.push(await sample(index));
  return samples;
}

const quantile = (samples: number[], share: number): number =>
  samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1]!;
export const median = (samples: number[]): number => quantile(samples, 0.5);
export const p95 = (samples: number[]): number => quantile(samples, 0.95);

const shown = (value: number, unit: string): string => `${Number(value.toPrecision(3)).toLocaleString('en')} ${unit}`;

/** `most` is the largest share of the alternative's time that meets the target. */
export function compare(what: string, ours: number, name: string, theirs: number, most: number): void {
  const target = most < 1 ? `${Math.round(1 / most)}× faster` : most === 1 ? 'no slower' : `within ${most}×`;
  console.log(
    `| ${what} | ${shown(ours, 'ms')} | ${name}: ${shown(theirs, 'ms')} | ${target} | ${ours <= theirs * most ? 'yes' : '**no**'} |`,
  );
}

export function bound(what: string, ours: number, unit: string, under?: number, beside = ''): void {
  console.log(
    `| ${what} | ${shown(ours, unit)} | ${beside} | ${under ? `under ${under} ${unit}` : ''} | ${under ? (ours < under ? 'yes' : '**no**') : ''} |`,
  );
}

export const statFields = (pid: number): string[] =>
  fs
    .readFileSync(`/proc/${pid}/stat`, 'utf8')
    .replace(/^.*\) /s, '')
    .split(' ');
export const cpuMs = (pid: number): number => (Number(statFields(pid)[11]) + Number(statFields(pid)[12])) * 10;
/** Proportional set size, which counts shared pages once. */
export const megabytesOf = (pid: number): number =>
  Number(/^Pss: +(\d+)/m.exec(fs.readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))?.[1] ?? 0) / 1024;

/** The share of one core that some processes take over a time. */
export async function cpuPercent(pids: number[], ms: number): Promise<number> {
  const before = pids.map(cpuMs);
  await sleep(ms);
  return (pids.reduce((sum, pid, index) => sum + cpuMs(pid) - before[index]!, 0) / ms) * 100;
}

/** With the processes that it has waited for, such as runs of git. */
export const cpuWithChildren = (pid: number): number =>
  statFields(pid)
    .slice(11, 15)
    .reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
