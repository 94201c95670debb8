import assert from 'node:assert/strict';
import { parseLocks, parseStat } from '../../src/extension/hub/base/processes/linux.ts';
import { macosProcesses } from '../../src/extension/hub/base/processes/macos.ts';
import { lineages } from '../../src/extension/hub/base/processes/processes.ts';
import { windowsProcesses } from '../../src/extension/hub/base/processes/windows.ts';
import { notificationCommand } from '../../src/extension/hub/features/attention/systemNotification.ts';
import { decide } from '../../src/extension/hub/features/returning/decide.ts';
import { factsOf } from '../../src/extension/hub/sessions/facts.ts';
import { withCoverage } from '../../src/extension/ui/freshness.ts';
import { Grouping } from '../../src/extension/ui/tree/grouping.ts';

const every = (choices) =>
  Object.entries(choices).reduce(
    (all, [name, values]) => all.flatMap((each) => values.map((value) => ({ ...each, [name]: value }))),
    [{}],
  );

describe('The return decision, over all its inputs', () => {
  const all = every({
    verb: ['return', 'terminal', 'muster', 'close'],
    process: ['running', 'stopped', 'launching', 'unavailable', 'unknown'],
    activity: ['active', 'idle', 'approval', 'error', 'unknown'],
    holder: ['muster', 'terminal', 'headless', 'daemon'],
    shared: [false, true],
    occupied: [undefined, 'busy'],
    subagent: [false, true],
    blank: [false, true],
    evidence: ['EVIDENCE'],
  }).map((situation) => ({ ...situation, steps: [], ...decide(situation) }));
  const taking = (...steps) => all.filter((each) => each.steps.some((step) => steps.includes(step)));
  const holds = (cases, check) =>
    assert.deepEqual([cases.length > 0, cases.find((each) => !check(each))], [true, undefined]);

  it('always acts or gives a reason', () => holds(all, ({ steps, refusal }) => steps.length > 0 !== !!refusal));

  it('launches only what is stopped, what it has just ended, or one more client of a daemon', () =>
    holds(
      taking('resume', 'resumeInTerminal'),
      ({ process, steps, verb, holder }) =>
        verb !== 'close' &&
        (process === 'stopped'
          ? steps.length === 1
          : ['release', 'signal'].includes(steps[0]) || (holder === 'daemon' && steps.join() === 'resumeInTerminal')),
    ));

  it('ends only what is idle, and never for a plain return', () =>
    holds(
      taking('release', 'signal', 'endClient'),
      ({ process, activity, occupied, verb }) =>
        process === 'running' && ['idle', 'error'].includes(activity) && !occupied && verb !== 'return',
    ));

  it('never signals a daemon, a shared process or its own', () =>
    holds(taking('signal'), ({ holder, shared }) => !shared && holder !== 'daemon' && holder !== 'muster'));

  it('shows the evidence when the process is unknown', () =>
    holds(
      all.filter(({ process, subagent }) => process === 'unknown' && !subagent),
      ({ refusal }) => /EVIDENCE/.test(refusal),
    ));

  it('returns to a running session where it is, and resumes a stopped one', () => {
    const returns = all.filter(({ verb, subagent, blank }) => verb === 'return' && !subagent && !blank);
    holds(
      returns.filter(({ process }) => process === 'running'),
      ({ holder, steps }) =>
        steps.join() === ({ muster: 'showTab', terminal: 'reveal', daemon: 'revealOrJoin' }[holder] ?? ''),
    );
    holds(
      returns.filter(({ process }) => process === 'stopped'),
      ({ steps }) => steps.join() === 'resume',
    );
  });
});

describe('Facts', () => {
  const holder = { id: 'a', kind: 'terminal', lineage: [{ pid: 7, name: 'agent' }] };
  const facts = (summary, more = {}) =>
    factsOf({ entry: { nativeId: 'a', summary }, holders: [], seen: {}, lastEndSeenAt: 0, firstRunAt: 100, ...more });

  it('keeps a long silent turn running, since age proves nothing', () => {
    const { process, activity } = facts(
      { turn: 'open', turnAt: 1 },
      { holders: [{ ...holder, activity: 'active', since: 1 }] },
    );
    assert.deepEqual([process.value, activity], ['running', { value: 'active', at: 1 }]);
  });

  it('counts nothing from before Muster first ran, and no script', () => {
    const reasons = [{ turnAt: 200 }, { turnAt: 50 }, { turnAt: 200, scripted: true }].flatMap((more) =>
      ['finished', 'open', 'failed'].map((turn) => facts({ turn, ...more }).wait?.reason),
    );
    assert.deepEqual(reasons, ['finished', 'interrupted', 'error', ...Array(6).fill(undefined)]);
  });

  it('lets nothing old show as active after sleep', () => {
    const row = { observedAt: 0, process: { value: 'running', at: null }, activity: { value: 'active', at: 0 } };
    const at = (now) => withCoverage(row, { checkedAt: 1000, listedAt: 1000 }, now);
    assert.deepEqual(
      [at(2000).activity.value, at(3_600_000).activity.value, at(3_600_000).process.value, at(3_600_000).process.at],
      ['active', 'unknown', 'unknown', 1000],
    );
  });
});

describe('Process identity, from documented output', () => {
  it('on Linux', () => {
    const stat = (state) => `42 (a) (b c) ${state} 7 42 42 34819 42 4194304 1 0 0 0 0 0 0 0 20 0 1 0 101901 1000 10`;
    assert.deepEqual(
      [parseStat(stat('S')), parseStat(stat('Z'))],
      [{ pid: 42, parent: 7, start: '101901', name: 'a) (b c', tty: '/dev/pts/3' }, undefined],
    );
    assert.deepEqual(
      [
        ...parseLocks(
          '1: POSIX  ADVISORY  READ  5433 08:01:786 128 128\n2: FLOCK  ADVISORY  WRITE 2001 08:01:787 0 EOF\n2: -> FLOCK  ADVISORY  WRITE 9 08:01:787 0 EOF\n',
        ),
      ],
      [[787, 2001]],
    );
  });

  it('on macOS, asking only about the named process and its ancestors', async () => {
    const table = {
      501: '  501   400 S+   ttys003  Thu Dec  3 09:05:07 2026     /opt/bin/claude',
      400: '  400     1 Ss   ??       Thu Dec  3 09:00:00 2026     /Applications/My Term.app/Contents/MacOS/iTerm2',
    };
    const asked = [];
    const mac = macosProcesses(async (program, args) => {
      if (program.endsWith('lsof')) return { code: 1, stdout: 'p501\nf12\nn/private/var/locks/a.lock\n' };
      asked.push(args.at(-1));
      return {
        code: 0,
        stdout: args
          .at(-1)
          .split(',')
          .flatMap((pid) => table[pid] ?? [])
          .join('\n'),
      };
    });
    const found = await lineages(mac, [501, 999]);
    assert.deepEqual(
      [...found.values()].flat().map(({ name, tty, startedAt }) => [name, tty, startedAt]),
      [
        ['claude', '/dev/ttys003', Date.UTC(2026, 11, 3, 9, 5, 7)],
        ['iTerm2', undefined, Date.UTC(2026, 11, 3, 9)],
      ],
    );
    assert.deepEqual(
      [asked, [...(await mac.lockOwners(['/var/locks/a.lock', '/var/locks/b.lock']))]],
      [['501,999', '400'], [['/var/locks/a.lock', 501]]],
    );
  });

  it('on Windows, where a failure is no evidence', async () => {
    const answering = (stdout, code = 0) => windowsProcesses(async () => ({ code, stdout }));
    const [process] = await answering(
      '[{"ProcessId":88,"ParentProcessId":4,"Name":"claude.exe","Created":"2026-12-03T09:05:07.1234560Z"}]\r\n',
    ).inspect([88]);
    assert.deepEqual([process.pid, process.parent, process.startedAt], [88, 4, Date.UTC(2026, 11, 3, 9, 5, 7, 123)]);
    assert.deepEqual(
      [...(await answering('0\r\n88\r\n').lockOwners(['C:\\a.lock', 'C:\\b.lock']))],
      [['C:\\b.lock', 88]],
    );
    await assert.rejects(answering('', 1).inspect([88]), /exited with code 1/);
  });

  it("keeps a notification's words out of every script", () => {
    for (const platform of ['darwin', 'win32'])
      assert.ok(
        !notificationCommand(platform, 'T', '"; evil')[1].some((arg) => arg.includes('evil') && arg !== '"; evil'),
      );
    assert.equal(
      notificationCommand('linux', '-T', '<a href="x">')[1].slice(-3).join(' '),
      '-- -T &#60;a href="x"&#62;',
    );
  });
});

describe('The tree at 5,000 sessions', () => {
  const now = Date.UTC(2026, 11, 31);
  const session = (index, more = {}) => ({
    key: `k${index}`,
    id: `a:${index}`,
    title: `Session ${index}`,
    project: `/p${index % 40}`,
    updatedAt: now - index * 3_600_000,
    process: { value: 'stopped' },
    ...more,
  });
  const rows = Array.from({ length: 5000 }, (_, index) => session(index));
  const how = { folders: ['/p39'], filter: '', showArchived: false, now };
  const inSight = (nodes) =>
    nodes.flatMap((node) => (node.children ? (node.expanded ? inSight(node.children) : []) : [node.key]));
  const everywhere = (nodes) => nodes.flatMap((node) => (node.children ? everywhere(node.children) : [node.key]));

  it("puts this window's project first, shows what is running or pinned, and folds the rest without losing any", () => {
    const special = {
      4000: { pinned: true },
      4001: { process: { value: 'running' }, worktree: '/w' },
      1: { scripted: true },
      2: { archived: true },
      3: { parent: 'a:4' },
      5: { archived: true, wait: { reason: 'approval' } },
    };
    const tree = new Grouping().arrange(
      rows.map((row, index) => ({ ...row, ...special[index] })),
      how,
    );
    const shown = inSight(tree);
    assert.deepEqual([tree[0].path, shown.length < 150, everywhere(tree).length], ['/p39', true, 4998]);
    assert.deepEqual(
      ['k4000', 'k4001', 'k5', 'k1', 'k2', 'k3'].map((key) => shown.includes(key)),
      [true, true, true, false, false, false],
    );
  });

  it('gives a worktree a row of its own only if it has several sessions, or none', () => {
    const sessions = ['/one', '/two', '/two'].map((worktree, index) => ({ ...rows[index], project: '/p', worktree }));
    const worktrees = ['/one', '/two', '/none'].map((path) => ({ path, project: '/p', branch: path.slice(1) }));
    const [{ children }] = new Grouping().arrange(sessions, { ...how, worktrees });
    assert.deepEqual(
      children.map((child) => child.key ?? `${child.label} ${child.size}`),
      ['k0', 'two 2', 'none 0'],
    );
  });

  it('moves nothing until it is told to', () => {
    const grouping = new Grouping();
    const before = inSight(grouping.arrange(rows, how));
    const later = rows.with(85, session(85, { updatedAt: now + 1 }));
    assert.deepEqual(inSight(grouping.arrange(later, how)), before);
    grouping.reorder();
    assert.equal(grouping.arrange(later, how)[1].children[0].key, 'k85');
  });

  it('filters by words in any case or accent, and finds archived sessions', () => {
    assert.deepEqual(
      inSight(
        new Grouping().arrange([...rows, session(9000, { title: 'Café menu', archived: true })], {
          ...how,
          filter: 'MENU cafe',
        }),
      ),
      ['k9000'],
    );
  });
});
