import { runProgram } from '../../base/processes/run.ts';

const WINDOWS_TOAST = `
$manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$toast = $manager::GetTemplateContent('ToastText02')
$lines = $toast.GetElementsByTagName('text')
$lines.Item(0).InnerText = $env:MUSTER_TITLE
$lines.Item(1).InnerText = $env:MUSTER_BODY
$manager::CreateToastNotifier('Microsoft.VisualStudioCode').Show($toast)`;

/** The program for a system, with the texts as arguments or variables and never as part of a script. */
export function notificationCommand(
  platform: string,
  title: string,
  body: string,
): [program: string, args: string[], env?: Record<string, string>] {
  if (platform === 'darwin')
    return [
      '/usr/bin/osascript',
      [
        '-e',
        'on run argv',
        '-e',
        'display notification (item 2 of argv) with title (item 1 of argv)',
        '-e',
        'end run',
        '--',
        title,
        body,
      ],
    ];
  if (platform === 'win32')
    return [
      'powershell.exe',
      ['-NoProfile', '-NonInteractive', '-Command', WINDOWS_TOAST],
      { MUSTER_TITLE: title, MUSTER_BODY: body },
    ];
  // Notification servers read the body as markup, and notify-send reads backslashes as escapes.
  return [
    'notify-send',
    ['--app-name=Muster', '--', title, body.replace(/[&<>\\]/g, (mark) => `&#${mark.charCodeAt(0)};`)],
  ];
}

/** False unless the system says that it showed it. macOS says so even where the person has not allowed it. */
export async function notifySystem(title: string, body: string, env: Record<string, string>): Promise<boolean> {
  const [program, args, extra] = notificationCommand(process.platform, title, body);
  return runProgram(program, args, { env: { ...env, ...extra }, timeoutMs: 10_000 }).then(
    ({ code }) => code === 0 && process.platform !== 'darwin',
    () => false,
  );
}
