import fs from 'node:fs';

/** The hub's standard error is its log file. Prompts, replies and environments never go there. */
export function log(text: string): void {
  try {
    fs.writeSync(2, `${new Date().toISOString()} ${text}\n`);
  } catch {
    // On a full disk, the failure to log would be logged without end.
  }
}

/** Logs where an error arose and not its message, which may quote a conversation. */
export function logError(error: unknown): void {
  if (!(error instanceof Error)) return log('Unexpected failure');
  const frames = (error.stack ?? '').split('\n').filter((line) => /^\s+at .*:\d+\)?$/.test(line));
  log([`${error.name} ${(error as NodeJS.ErrnoException).code ?? ''}`, ...frames].join('\n'));
}
