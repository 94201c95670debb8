import { readlinkSync } from 'node:fs';
import os from 'node:os';
import { findRunningOnLinux, linuxProcesses } from '../base/processes/linux.ts';
import { findRunningOnMacos, macosProcesses } from '../base/processes/macos.ts';
import type { Machine, RunTool } from '../base/processes/processes.ts';
import { runProgram } from '../base/processes/run.ts';
import { findRunningOnWindows, windowsProcesses } from '../base/processes/windows.ts';
import { localSource } from './files/localSource.ts';

const runTool: RunTool = (program, args) =>
  runProgram(program, args, { cwd: os.homedir(), env: { ...process.env, LC_ALL: 'C', TZ: 'UTC0' } });

export function localMachine(): Machine {
  if (process.platform === 'win32')
    return { source: localSource, processes: windowsProcesses(runTool), findRunning: findRunningOnWindows(runTool) };
  if (process.platform !== 'linux')
    return { source: localSource, processes: macosProcesses(runTool), findRunning: findRunningOnMacos(runTool) };
  const pidSpace = { namespace: readlinkSync('/proc/self/ns/pid'), bootedAt: Date.now() - os.uptime() * 1000 };
  return { source: localSource, processes: linuxProcesses(localSource), findRunning: findRunningOnLinux, pidSpace };
}
