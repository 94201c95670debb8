import fs from 'node:fs';
import os from 'node:os';
import { findRunningOnLinux, linuxProcesses } from '../base/processes/linux.ts';
import { macosProcesses } from '../base/processes/macos.ts';
import type { Machine, RunTool } from '../base/processes/processes.ts';
import { findRunningWithPs } from '../base/processes/ps.ts';
import { runProgram } from '../base/processes/run.ts';
import { findRunningOnWindows, windowsProcesses } from '../base/processes/windows.ts';
import { localSource } from './files/localSource.ts';

const MACHINE_ID = '/etc/machine-id';

const runTool: RunTool = (program, args) =>
  runProgram(program, args, { cwd: os.homedir(), env: { ...process.env, LC_ALL: 'C', TZ: 'UTC0' } });

export function localMachine(): Machine {
  const [source, bootedAt] = [localSource, Date.now() - os.uptime() * 1000];
  if (process.platform === 'win32')
    return {
      source,
      processes: windowsProcesses(runTool),
      findRunning: findRunningOnWindows(runTool),
      pidSpace: { bootedAt },
    };
  if (process.platform !== 'linux')
    return {
      source,
      processes: macosProcesses(runTool),
      findRunning: findRunningWithPs(runTool),
      pidSpace: { bootedAt },
    };
  const machineId = fs.existsSync(MACHINE_ID) ? fs.readFileSync(MACHINE_ID, 'utf8').trim() : undefined;
  const pidSpace = { bootedAt, machineId, namespace: fs.readlinkSync('/proc/self/ns/pid') };
  return { source, processes: linuxProcesses(source), findRunning: findRunningOnLinux, pidSpace };
}
