import path from 'node:path';
import type { Sandbox } from './sandbox.ts';
import { ClaudeFile, CodexFile } from './transcripts.ts';

const DAY_MS = 86_400_000;
const PROJECTS = ['shop', 'shop', 'shop', 'billing', 'billing', 'mobile-app', 'infra', 'docs'];
const TASKS = [
  'Speed up the search',
  'Add refunds',
  'Fix the flaky login test',
  'Upgrade the router',
  'Export invoices',
  'Split the monolith',
  'Translate the checkout',
];

/** Sessions of the past days that used realistic amounts, the same on every run. */
export function spendingHistory(sandbox: Sandbox, days: number): void {
  let seed = 7;
  const below = (most: number): number => (seed = (seed * 48_271) % 2_147_483_647) % most;
  for (let day = days; day > 0; day--) {
    const start = Date.now() - day * DAY_MS;
    for (let left = [0, 6].includes(new Date(start).getDay()) ? below(2) : 2 + below(4); left > 0; left--) {
      const folder = sandbox.folder(path.join('home/work', PROJECTS[below(PROJECTS.length)]!));
      const file = below(3)
        ? new ClaudeFile(folder, undefined, start)
        : new CodexFile(folder, undefined, undefined, start);
      const model = below(3) ? 'claude-opus-5-6' : 'claude-sonnet-5-6';
      file.turn(TASKS[below(TASKS.length)]!);
      for (let step = 0, steps = 20 + below(120); step < steps; step++) {
        const [cached, fresh, output] = [20_000 + step * 1200, 500 + below(5000), 100 + below(1200)];
        if (file instanceof ClaudeFile)
          file.paid(
            `${file.id} ${step}`,
            {
              input_tokens: below(90),
              output_tokens: output,
              cache_read_input_tokens: cached,
              cache_creation_input_tokens: fresh,
            },
            model,
          );
        else
          file.add('token_usage_record', {
            response_id: `${file.id} ${step}`,
            model: 'gpt-6.3-astra',
            usage: { input_tokens: cached + fresh, cached_input_tokens: cached, output_tokens: output },
          });
      }
      file.save(sandbox);
    }
  }
}
