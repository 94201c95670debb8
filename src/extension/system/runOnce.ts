import { powershellArgs } from './powershell.ts';

/**
 * No shell waits behind the program for the person to type "fg", so after Ctrl+Z this does. Being asked to end is no
 * failure. Code 255 is ssh's for a lost connection, whose own words say more than the editor's report of this command.
 */
const KEEP_IN_FRONT =
  'set -m; "$@"; while status=$?; case $(kill -l $status 2>&1) in TSTP|STOP) ;; *) false;; esac; do fg >/dev/null; done; [ $status = 255 ] && { echo "Press Enter to close this terminal."; read -r line; exit 0; }; [ $status = 143 ] || exit $status';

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

/** PowerShell also takes the typographic quotes for its own. */
const literal = (text: string): string => `'${text.replace(/['‘’‚‛]/g, '$&$&')}'`;

/** Windows PowerShell passes a quote on unescaped, and the program would then drop it. */
const escaped = (word: string): string => word.replace(/(\\*)"/g, '$1$1\\"');

/** The same for Windows. */
export const runOnceOnWindows: typeof runOnce = (file, args, deadline) => ({
  shellPath: 'powershell.exe',
  shellArgs: powershellArgs(
    `if ((Get-Date) -gt [datetime]'${new Date(deadline).toISOString()}') { exit }
$PSNativeCommandArgumentPassing = 'Legacy'
& ${[file, ...args.map(escaped)].map(literal).join(' ')}
exit $LASTEXITCODE`,
  ),
});
