import type { Note } from '../../history/summary.ts';

const ID = /^[\w.]+-[\w.-]+$/;

/** The bead that a shell command claims, if any. */
export function claimIn(command: string): string | undefined {
  const rest = [...command.slice(0, 4000).matchAll(/(?:^|[;&|(\n])\s*bd\s+update\s+([^;&|\n]+)/g)].map(
    ([, each = '']) => each.replace(/["']/g, ''),
  );
  const claim = rest.findLast((each) => /(^|\s)(--claim|(--status|-s)[= ]in_progress)(\s|$)/.test(each));
  return claim?.split(/\s+/).find((word) => ID.test(word));
}

/** Notes in a session's summary the task that it last claimed. */
export const noteClaim: Note = (message) => {
  const claimed = message.kind === 'tool' && message.tool === 'command' && claimIn(message.text);
  return claimed ? { claimed } : undefined;
};
