import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { lockScript, PROCESS_SCRIPT } from '../../src/extension/hub/base/processes/windows.ts';
import { notificationCommand } from '../../src/extension/hub/features/attention/systemNotification.ts';
import { powershellArgs } from '../../src/extension/system/powershell.ts';
import { runOnceOnWindows } from '../../src/extension/system/runOnce.ts';

const powershell = (args, more = {}) =>
  spawnSync(process.env.MUSTER_TEST_POWERSHELL, args, {
    encoding: 'utf8',
    env: { ...process.env, POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off', ...more },
  });

describe('PowerShell', () => {
  it('parses every script, and compiles the declarations in them', () => {
    const lock = lockScript(["C:\\it's\\a.lock"]);
    const scripts = [PROCESS_SCRIPT, lock, notificationCommand('win32', '', '')[1].at(-1), 'if ('];
    const check = `foreach ($script in $env:SCRIPTS | ConvertFrom-Json) {
      $errors = $null; [void][Management.Automation.Language.Parser]::ParseInput($script, [ref]$null, [ref]$errors); $errors.Count -eq 0 }
      ${lock.slice(0, lock.indexOf('$paths'))}
      [Muster.Rm].GetMethod('RmGetList').IsStatic`;
    const { stdout, stderr } = powershell(powershellArgs(check), { SCRIPTS: JSON.stringify(scripts) });
    assert.deepEqual(stdout.trim().split(/\s+/), ['True', 'True', 'True', 'False', 'True'], stderr);
  });

  it("runs a terminal's command with its exact arguments, and not again later", () => {
    const words = ['a b', "it's ‘so’", 'name="x y"', '$(exit 9); `n', 'back\\slash'];
    const args = ['-e', 'console.log(JSON.stringify(process.argv.slice(1))); process.exit(3)', ...words];
    const run = (deadline) =>
      powershell(runOnceOnWindows(process.execPath, args, deadline).shellArgs, { TZ: 'Asia/Tokyo' });
    const now = run(Date.now() + 60_000);
    assert.deepEqual([now.status, JSON.parse(now.stdout)], [3, words]);
    assert.equal(run(Date.now() - 1000).stdout, '');
  });
});
