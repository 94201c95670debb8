// From the documentation of Win32_Process and of the Restart Manager.
import { num, objects, parseJson, str } from '../../../protocol/json.ts';
import { powershellArgs } from '../../../system/powershell.ts';
import { chunks } from '../timing.ts';
import type { FindRunning, Processes, ProcessInfo, RunTool } from './processes.ts';

/** PowerShell starts slowly, so one call lists all. This runs in Constrained Language mode too. */
export const PROCESS_SCRIPT = `
ConvertTo-Json -Compress -InputObject @(
  Get-CimInstance Win32_Process |
  Select-Object ProcessId, ParentProcessId, Name, CommandLine, @{n='Created'; e={$_.CreationDate.ToUniversalTime().ToString('o')}})`;
/** A command line has 32,767 characters at most, and each of a path's takes nearly four. */
const PATH_CHARACTERS = 6000;

// RM_PROCESS_INFO is 668 bytes and begins with the pid. Paths cross as base64, so that they stay data.
export const lockScript = (paths: string[]): string => `
Add-Type -Namespace Muster -Name Rm -MemberDefinition '
  [DllImport("rstrtmgr.dll", CharSet=CharSet.Unicode)] public static extern int RmStartSession(out uint s, int f, System.Text.StringBuilder k);
  [DllImport("rstrtmgr.dll", CharSet=CharSet.Unicode)] public static extern int RmRegisterResources(uint s, uint n, string[] p, uint a, IntPtr b, uint c, IntPtr d);
  [DllImport("rstrtmgr.dll")] public static extern int RmGetList(uint s, out uint needed, ref uint n, [Out] byte[] info, out uint why);
  [DllImport("rstrtmgr.dll")] public static extern int RmEndSession(uint s);'
$paths = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String('${Buffer.from(paths.join('\n')).toString('base64')}')).Split([char]10)
foreach ($path in $paths) {
  [uint32]$s = 0; [uint32]$needed = 0; [uint32]$n = 16; [uint32]$why = 0; $info = New-Object byte[] (668 * 16)
  $code = [Muster.Rm]::RmStartSession([ref]$s, 0, (New-Object Text.StringBuilder 64))
  $code += [Muster.Rm]::RmRegisterResources($s, 1, @($path), 0, [IntPtr]::Zero, 0, [IntPtr]::Zero)
  $code += [Muster.Rm]::RmGetList($s, [ref]$needed, [ref]$n, $info, [ref]$why)
  [void][Muster.Rm]::RmEndSession($s)
  if ($code -ne 0) { exit 2 }
  if ($n -gt 0) { [BitConverter]::ToInt32($info, 0) } else { 0 }
}`;

function parseProcesses(text: string): ProcessInfo[] {
  const list = parseJson(text);
  if (!Array.isArray(list)) throw new Error('PowerShell did not list the processes');
  return objects(list).map((process) => ({
    pid: num(process.ProcessId) ?? 0,
    parent: num(process.ParentProcessId) ?? 0,
    start: str(process.Created) ?? '',
    startedAt: Date.parse(str(process.Created) ?? ''),
    name: str(process.Name) ?? '',
    command: str(process.CommandLine),
  }));
}

async function powershell(run: RunTool, script: string): Promise<string> {
  const { code, stdout } = await run('powershell.exe', ['-NonInteractive', ...powershellArgs(script)]);
  if (code !== 0) throw new Error(`PowerShell exited with code ${code}`);
  return stdout;
}

export const findRunningOnWindows =
  (run: RunTool): FindRunning =>
  async (fits) =>
    parseProcesses(await powershell(run, PROCESS_SCRIPT))
      .map(({ pid, command }) => ({
        pid,
        words: (command?.match(/"[^"]*"|\S+/g) ?? []).map((word) => word.replaceAll('"', '')),
      }))
      .filter(({ words }) => fits(words));

export function windowsProcesses(run: RunTool): Processes {
  return {
    pollMs: 15_000,
    listsAll: true,
    inspect: async () => parseProcesses(await powershell(run, PROCESS_SCRIPT)),
    async lockOwners(paths) {
      const pids: number[] = [];
      for (const some of chunks(paths, Math.ceil(PATH_CHARACTERS / Math.max(1, ...paths.map(({ length }) => length)))))
        pids.push(...(await powershell(run, lockScript(some))).trim().split(/\s+/).map(Number));
      return new Map(paths.flatMap((path, index) => (pids[index] ? [[path, pids[index]]] : [])));
    },
  };
}
