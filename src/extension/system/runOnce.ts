/**
 * A command that works only until `deadline`, and then becomes the program, whose arguments no shell reads. VS Code runs
 * a terminal's command again after a restart, which would resume a conversation past the launcher's checks.
 */
export const runOnce = (
  file: string,
  args: string[],
  deadline: number,
): { shellPath: string; shellArgs: string[] } => ({
  shellPath: '/bin/sh',
  shellArgs: ['-c', '[ "$(date +%s)" -gt "$0" ] || exec "$@"', String(Math.ceil(deadline / 1000)), file, ...args],
});
