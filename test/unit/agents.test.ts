import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Agents } from '../../src/extension/hub/agents/index.ts';
import { findRunningWithPs } from '../../src/extension/hub/base/processes/ps.ts';
import { findRunningOnWindows } from '../../src/extension/hub/base/processes/windows.ts';
import { ALL_AGENTS } from '../support/declared.ts';
import { MemorySource, reading } from '../support/reading.ts';
import { jsonLines } from '../support/transcripts.ts';

const ROWS = {
  'Steering a running turn': ({ info }) => !info.lacks.steer,
  'Edit and resend': ({ info }) => !info.lacks.rewind,
  Fork: ({ info }) => !info.lacks.fork,
  'Fork into a worktree': ({ info }) => !info.lacks.forkInWorktree,
  Questions: ({ info }) => !info.lacks.questions,
  'Continue in Terminal': ({ info }) => !info.lacks.terminal,
  'Enforced read-only reviews': ({ info }) => !info.lacks.readOnly,
  'Which terminal has a session': ({ info }) => !info.lacks.facts,
  'Read on SSH hosts': ({ remoteHome }) => !!remoteHome,
};

describe('The agents', () => {
  it('can do what the manual says that they can', () => {
    const table = fs
      .readFileSync('docs/agents.md', 'utf8')
      .match(/^\| Capability .*(\n\|.*)+/m)[0]
      .split('\n')
      .map((line) =>
        line
          .split('|')
          .slice(1, -1)
          .map((cell) => cell.trim()),
      );
    assert.deepEqual(table.toSpliced(1, 1), [
      ['Capability', ...ALL_AGENTS.map(({ info }) => info.label)],
      ...Object.entries(ROWS).map(([name, has]) => [name, ...ALL_AGENTS.map((agent) => (has(agent) ? 'Yes' : 'No'))]),
    ]);
  });

  it('are recognised in muster.acp.agents by their name or their command', async () => {
    const labels = async (acpAgents) => {
      const set = await new Agents().configure({ env: {}, settings: { paths: {}, acpAgents } });
      return [set.all.length, ...Object.keys(acpAgents).map((name) => set.get(name.trim()).info.label)];
    };
    assert.deepEqual(await labels({ ' OpenCode': { command: 'wrapper' }, gh: { command: 'C:\\bin\\copilot.exe' } }), [
      4,
      'OpenCode',
      'Copilot CLI',
    ]);
    assert.deepEqual(
      await labels({
        oc: { command: 'npx', args: ['-y', 'opencode-ai@latest', 'acp'] },
        own: { command: 'not-copilot' },
      }),
      [4, 'OpenCode', 'own'],
    );
  });

  it('are found by their command on macOS and Windows', async () => {
    const fits = ([program]) => program.includes('opencode');
    const mac = findRunningWithPs(async (program) => ({
      code: 0,
      stdout: program.endsWith('lsof') ? 'p12\nfcwd\nn/Users/a b\n' : '   12 /bin/opencode -s ses_1\n  13 -zsh\n',
    }));
    assert.deepEqual(await mac(fits), [{ pid: 12, words: ['/bin/opencode', '-s', 'ses_1'], cwd: '/Users/a b' }]);
    const listed = [
      { ProcessId: 4, CommandLine: null },
      { ProcessId: 9, CommandLine: '"C:\\a b\\opencode.exe" run' },
    ];
    const windows = findRunningOnWindows(async () => ({ code: 0, stdout: JSON.stringify(listed) }));
    assert.deepEqual(await windows((words) => !!words[0] && fits(words)), [
      { pid: 9, words: ['C:\\a b\\opencode.exe', 'run'] },
    ]);
  });
});

describe("Copilot's events", () => {
  const ID = '00000000-0000-4000-8000-000000000001';
  const event = (type, data = {}) => ({ type, data, id: JSON.stringify(data), timestamp: '2026-05-01T10:00:00Z' });
  const asks = event('permission.requested', { requestId: 'r' });
  const read = (events, yaml = '', version = 1) => {
    const opening = [
      event('session.start', { version, context: { cwd: '/work' } }),
      event('user.message', { content: 'One' }),
    ];
    const source = new MemorySource()
      .set(`/session-state/${ID}/events.jsonl`, jsonLines([...opening, ...events]))
      .set(`/session-state/${ID}/workspace.yaml`, yaml);
    return reading(`copilot:${ID}`, source);
  };

  it('tell a wait until it is answered, or until another process takes the session up', async () => {
    const state = async (events, whole) =>
      read(events)
        .summary(whole)
        .then(({ waiting, turn }) => [waiting?.[0].for, turn]);
    const filler = Array.from({ length: 300 }, (_, n) => event('assistant.message', { content: `${n} `.repeat(500) }));
    const answered = [
      asks,
      ...filler.slice(0, 150),
      event('permission.completed', { requestId: 'r' }),
      ...filler.slice(150),
    ];
    assert.deepEqual(await state([asks]), ['approval', 'open']);
    assert.deepEqual(await state([event('tool.execution_start', { toolName: 'ask_user' })]), ['question', 'open']);
    assert.deepEqual(await state([asks, event('session.resume')]), [undefined, 'interrupted']);
    for (const whole of [true, false]) assert.deepEqual(await state(answered, whole), [undefined, 'finished']);
  });

  it('take the name from the file beside them, unless that is damaged', async () => {
    assert.partialDeepStrictEqual(
      await read([event('session.context_changed', { cwd: '/moved' })], 'name: "1: a"\nuser_named: true\n').summary(),
      {
        name: '1: a',
        workdir: '/moved',
      },
    );
    assert.partialDeepStrictEqual(await read([], 'name: [').summary(), { firstPrompt: 'One', workdir: '/work' });
  });

  it('say so where they are of a newer format or an unknown kind', async () => {
    const { lines, transcript } = read([event('session.new_bookkeeping'), event('assistant.hologram')], '', 2);
    assert.match((await lines()).join('\n'), /^notice: A newer Copilot CLI wrote this, in version 2.*\nuser: One$/);
    assert.equal((await transcript.whole()).data.skipped, 1);
  });
});
