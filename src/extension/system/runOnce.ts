/**
 * No shell waits behind the program for the person to type "fg", so after Ctrl+Z this does. Being asked to end is no
 * failure.
 */
const KEEP_IN_FRONT =
  'set -m; "$@"; while status=$?; case $(kill -l $status 2>&1) in TSTP|STOP) ;; *) false;; esac; do fg >/dev/null; done; [ $status = 143 ] || exit $status';

/**
 * A command that works only until `deadline`, and then runs the program, whose arguments no shell reads. VS Code runs
 * a terminal's command again after a restart, which would resume a conversation past the launcher's checks.
 */
export const runOnce = (
  file: string,
  args: string[],
  deadline: number,
): { shellPath: string; shellArgs: string[] } => ({
  shellPath: '/bin/sh',
  shellArgs: [
    '-c',
    `[ "$(date +%s)" -gt "$0" ] && exit; ${KEEP_IN_FRONT}`,
    String(Math.ceil(deadline / 1000)),
    file,
    ...args,
  ],
});
