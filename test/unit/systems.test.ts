// What runs on systems that are not at hand, from their recorded output.
import assert from 'node:assert/strict';
import { pidFiles } from '../../src/extension/hub/agents/claude/pidFiles.ts';
import { macosProcesses } from '../../src/extension/hub/base/processes/macos.ts';
import { isInTerminal, lineages } from '../../src/extension/hub/base/processes/processes.ts';
import { windowsProcesses } from '../../src/extension/hub/base/processes/windows.ts';
import { homeOnHost, word } from '../../src/extension/hub/history/ssh/sshSource.ts';
import { MemorySource } from '../support/reading.ts';

describe('A ~/.claude that another system shares', () => {
  const LINUX = { bootedAt: 1000, namespace: 'pid:[1]', machineId: 'a'.repeat(32) };
  const verdict = async (pidSpace, pidDomain, startedAt = 2000) => {
    const source = new MemorySource().set(
      '/home/sessions/7.json',
      JSON.stringify({ sessionId: 's', pidDomain, startedAt, procStart: '5' }),
    );
    // On a Mac, some older process of the system has the container's pid.
    const inspect = async () =>
      pidSpace.namespace ? [] : [{ pid: 7, parent: 1, start: '', startedAt: 1001, name: 'logd' }];
    const { holders, doubts } = await pidFiles.read({ source, processes: { inspect }, pidSpace }, '/home');
    return holders.length ? 'running' : doubts.length ? 'unknown' : 'stopped';
  };

  it('makes its sessions unknown, and not stopped', async () => {
    const container = `linux:${'b'.repeat(32)}:pid:[2]`;
    assert.equal(await verdict({ bootedAt: 1000 }, container), 'unknown');
    assert.equal(await verdict(LINUX, 'linux::pid:[2]'), 'unknown');
    assert.equal(await verdict(LINUX, 'darwin', 500), 'unknown');
    assert.equal(await verdict(LINUX, `linux:${'b'.repeat(32)}:pid:[1]`), 'unknown');
  });

  it("leaves this system's own records to its processes", async () => {
    assert.equal(await verdict(LINUX, `linux:${LINUX.machineId}:pid:[1]`), 'stopped');
    assert.equal(await verdict(LINUX, 'linux::pid:[2]', 500), 'stopped');
    assert.equal(await verdict({ bootedAt: 1000 }, 'darwin'), 'running');
  });
});

describe('Other systems', () => {
  it('asks Windows once for a whole lineage, and tells a terminal by its command', async () => {
    const listed = [
      [9, 8, 'codex.exe resume 1', 5],
      [8, 7, 'pwsh.exe', 4],
      [7, 1, 'later.exe', 6],
      [6, 8, 'codex.exe app-server', 5],
    ].map(([ProcessId, ParentProcessId, CommandLine, day]) => ({
      ProcessId,
      ParentProcessId,
      CommandLine,
      Created: `2026-01-0${day}T00:00:00Z`,
    }));
    let asked = 0;
    const found = await lineages(
      windowsProcesses(async () => (asked++, { code: 0, stdout: JSON.stringify(listed) })),
      [9, 6, 5],
    );
    assert.deepEqual(
      [asked, ...[...found.values()].map((line) => [line.map(({ pid }) => pid), isInTerminal(line, /app-server/)])],
      [1, [[9, 8], true], [[6, 8], false]],
    );
  });

  it("keeps each PowerShell within Windows's length of a command", async () => {
    const paths = Array.from(
      { length: 400 },
      (_, index) => `C:\\Users\\someone\\.codex\\thread-writer-locks\\${String(index).padStart(36, '0')}.lock`,
    );
    const lengths = [];
    await windowsProcesses(
      async (_, args) => (lengths.push(args.join(' ').length), { code: 0, stdout: '0' }),
    ).lockOwners(paths);
    assert.ok(lengths.length > 1 && Math.max(...lengths) < 32_000, String(lengths));
  });

  it("asks a Mac's ps for no pid that it cannot have, and has a host's shell expand an agent's folder", async () => {
    const asked = [];
    await macosProcesses(async (_, args) => (asked.push(args.at(-1)), { code: 0, stdout: '' })).inspect([
      501, 4_000_000,
    ]);
    assert.deepEqual(asked, ['501']);
    assert.equal(
      word(`${homeOnHost({ variable: 'CODEX_HOME', folder: '.codex' })}/a.lock`),
      `"\${CODEX_HOME:-$HOME/.codex}"'/a.lock'`,
    );
  });
});
