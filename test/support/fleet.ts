// Many live sessions without many agents: transcripts, and a real process for each that Claude Code's live records name.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import type { Sandbox } from './sandbox.ts';
import { ClaudeFile } from './transcripts.ts';

const PROJECTS = [
  'shop',
  'shop',
  'shop',
  'billing',
  'billing',
  'mobile-app',
  'mobile-app',
  'infra',
  'design-system',
  'search',
  'docs-site',
];
const VERBS = ['Fix', 'Add', 'Speed up', 'Test', 'Refactor', 'Document', 'Migrate', 'Translate', 'Audit', 'Simplify'];
const THINGS = [
  'the cart totals',
  'CSV export',
  'login on Safari',
  'refund emails',
  'the search index',
  'dark mode',
  'invoice numbers',
  'push notifications',
  'the retry queue',
  'coupon stacking',
  'image uploads',
  'rate limiting',
  'the checkout form',
];
const BRANCHES = ['main', 'main', 'release-4', 'main', 'release-4', 'main', 'new-router'];
const STEPS = ['npm test -- checkout', 'rg "formatPrice" src', 'npm run build', 'git diff --stat', 'npx tsc --noEmit'];
const ANSWERS = [
  'All 214 tests pass. The rounding now happens once, at the total.',
  'Done. I kept the old route as a redirect.',
  'The query takes 12 ms, down from 340 ms.',
];

export type FleetState = 'busy' | 'waiting' | 'idle' | 'failed' | 'finished' | 'stopped';
const MIX: FleetState[] = [
  'busy',
  'waiting',
  'busy',
  'finished',
  'idle',
  'busy',
  'busy',
  'busy',
  'idle',
  'busy',
  'finished',
  'busy',
  'failed',
  'busy',
  'busy',
  'idle',
  'busy',
];

export interface Member {
  title: string;
  file: ClaudeFile;
  /** Rewrites its live record, as Claude Code does. */
  set(status: 'busy' | 'waiting' | 'idle', since?: number): void;
  end(): void;
}

/** What has failed or finished needs the person only if Muster was already running. */
export function fleet(
  sandbox: Sandbox,
  total: number,
  { from = 0, state: only }: { from?: number; state?: FleetState } = {},
): Member[] {
  return Array.from({ length: total }, (_, place) => {
    const index = from + place;
    const state = only ?? MIX[index % MIX.length]!;
    const pick = (all: string[], step = 1): string => all[(index * step) % all.length]!;
    const isNews = state === 'failed' || state === 'finished';
    const time =
      Date.now() -
      (isNews
        ? 30
        : state === 'stopped'
          ? (index + 1) * 3_600_000
          : (state === 'idle' ? 20 + index : index % 14) * 60_000);
    const file = new ClaudeFile(sandbox.folder(`home/work/${pick(PROJECTS, 4)}`), undefined, time);
    const title = `${pick(VERBS, 3)} ${pick(THINGS)}`;
    file.user(title);
    if (index % 3 === 0) {
      const todos = [0, 1, 2, 3, 4].map((step) => ({
        content: `Step ${step}`,
        status: step < (state === 'busy' ? index % 5 : 5) ? 'completed' : 'pending',
      }));
      file.tool('TodoWrite', { todos });
    }
    file.paid(`msg_${file.id}`, {
      input_tokens: 900,
      output_tokens: 2000 + ((index * 7919) % 60_000),
      cache_read_input_tokens: 150_000,
    });
    if (state === 'failed') file.assistant('API Error: 529 Overloaded', { isApiErrorMessage: true });
    else if (state === 'busy' || state === 'waiting')
      file.block({ type: 'tool_use', id: 'call', name: 'Bash', input: { command: pick(STEPS) } });
    else file.assistant(pick(ANSWERS));
    for (const record of file.records) record.gitBranch = pick(BRANCHES);
    file.save(sandbox);
    const holder = state === 'stopped' ? undefined : spawn('sleep', ['3600'], { env: sandbox.env });
    const set: Member['set'] = (status, since = time) => {
      const procStart = fs
        .readFileSync(`/proc/${holder!.pid}/stat`, 'utf8')
        .replace(/^.*\) /s, '')
        .split(' ')[19];
      const record = {
        pid: holder!.pid,
        sessionId: file.id,
        procStart,
        entrypoint: 'cli',
        kind: 'interactive',
        waitingFor: 'permission prompt',
        status,
        statusUpdatedAt: since,
      };
      sandbox.write(`home/.claude/sessions/${holder!.pid}.json`, JSON.stringify(record));
    };
    if (holder) set(state === 'busy' || state === 'waiting' ? state : 'idle');
    return { title, file, set, end: () => void holder?.kill() };
  });
}
