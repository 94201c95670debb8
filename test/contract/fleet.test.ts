import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { inTerminal, Terminal, withTerminals } from '../support/terminal.ts';
import { ClaudeFile, CodexFile, jsonLines } from '../support/transcripts.ts';
import { eventually, isAlive, until } from '../support/until.ts';

describe('Sessions in terminals', () => {
  const t = useSandbox();
  beforeEach(() => t.sandbox.trustInAgents(t.sandbox.project));

  for (const agent of AGENTS) {
    it(`follows ${agent} read-only, refuses a second writer, and sees kill -9`, async () => {
      const client = await t.connect();
      const { terminal, page } = await inTerminal(client, agent);
      assert.match(page.readOnly!, /Running in a terminal \(process \d+, \/dev\/pts\/\d+, under tmux/);
      await assert.rejects(page.send('Mine'), /Running in a terminal/);
      await assert.rejects(
        client.hub.act(page.key, 'send', { text: 'Mine', images: [] }, { unattended: true }),
        /Running in a terminal .* leaves the writing to that process/,
      );
      await assert.rejects(client.hub.act(page.key, 'remove', {}), /is running/);
      await page.until(() => page.session.wait?.reason === 'finished' && !page.session.scripted);

      await terminal.type('@ask-run touch x');
      await page.until(
        () =>
          page.lines.at(-1) === 'tool: touch x (running)' &&
          (agent === 'claude'
            ? page.session.wait?.reason === 'approval'
            : page.session.activity.note === 'In a turn; may be waiting'),
      );
      assert.match(
        (await client.hub.act(page.key, 'go', { verb: 'close' })).reason!,
        /wait until it is idle|Only a session that is known to be idle is closed/,
      );
      for (const pid of t.sandbox.agentPids()) process.kill(pid, 'SIGKILL');
      await page.until(() => page.session.process.value === 'stopped' && page.session.wait?.reason === 'interrupted');
      await page.turn('Mine');
    });

    it(`moves ${agent} from a terminal to Muster and back`, async () => {
      const { terminal: opened, methods } = withTerminals(t.sandbox);
      const client = await t.connect({ methods });
      const { page } = await inTerminal(client, agent);
      const { id } = page.session;
      const moved = await client.hub.act(page.key, 'go', { verb: 'muster' });
      assert.match(`${moved.outcome} ${moved.reason}`, /^resumed Resumed in permission mode \w+/);
      await page.turn('In Muster');
      assert.equal((await client.hub.act(page.key, 'go', { verb: 'terminal' })).outcome, 'resumed');
      await opened.shows(/Echo: In Muster/);
      await page.until(() => page.session.owner === 'other' && page.session.id === id);
      await opened.type('@ask-run touch seen');
      await page.until(() => page.session.wait?.reason === 'approval');
    });

    it(`makes one launch of ${agent} out of twenty returns from two windows`, async () => {
      const id = await t.sandbox.scripted(agent, 'Earlier');
      const clients = [await t.connect(), await t.connect()];
      const { key } = await clients[0]!.row(id);
      const outcomes = await Promise.all(
        Array.from({ length: 20 }, (_, index) => clients[index % 2]!.hub.act(key, 'go', { verb: 'return' })),
      );
      assert.deepEqual(outcomes.map(({ outcome }) => outcome).toSorted(), [...Array(19).fill('focused'), 'resumed']);
      assert.equal(t.sandbox.agentPids().length, 1);
    });

    it(`gives up an idle ${agent} process, and restores plan mode, the model and what was allowed`, async () => {
      const client = await t.connect({ settings: { idleMinutes: 0.02 } });
      const page = await client.blank(agent);
      await page.act('loadControls');
      if (agent === 'codex') await page.act('setControl', { id: 'mode', value: ':read-only' });
      const allowed = agent === 'claude' ? '@ask-run git init sub' : `@write ${t.inProject('a.txt')} text`;
      await page.send(allowed);
      await page.choose('Allow for Session');
      await page.settles();
      await page.until(() => page.session.process.value === 'stopped' && !t.sandbox.agentPids().length);
      await page.turn(allowed);
      const chosen = {
        model: page.fields.controls[0]!.options.at(-1)!.value,
        effort: 'low',
        [agent === 'claude' ? 'mode' : 'style']: 'plan',
      };
      for (const [id, value] of Object.entries(chosen)) await page.act('setControl', { id, value });
      await page.until(() => page.session.process.value === 'stopped');
      await page.send('@gate restored');
      await page.until(() => page.lines.includes('assistant: Holding.'));
      assert.deepEqual(
        Object.keys(chosen).map((id) => page.control(id)),
        Object.values(chosen),
      );
    });
  }

  it('counts a scripted run as a conversation once a person has taken it up', async () => {
    const client = await t.connect();
    const id = await t.sandbox.scripted('claude', 'Earlier');
    const page = await client.openId(id);
    assert.ok(page.session.scripted);
    await (await Terminal.start(t.sandbox, 'claude', ['--resume', id.replace('claude:', '')])).type('By hand');
    await page.until(() => page.session.wait?.reason === 'finished' && !page.session.scripted);
  });

  it('follows /clear in a terminal, counts no open menu, and shows its tmux pane or says where it is', async () => {
    const client = await t.connect();
    const { terminal, page } = await inTerminal(client, 'claude');
    assert.match(
      (await client.hub.act(page.key, 'go', { verb: 'return' })).reason!,
      /in tmux pane terminal-\d+:0\.0, which no terminal is showing\. Run: tmux -S .* attach -t %\d+/,
    );
    terminal.tmux('new-window', '-t', terminal.name, 'cat');
    const viewer = terminal.attach();
    await until(() => terminal.tmux('list-clients').trim());
    assert.equal((await client.hub.act(page.key, 'go', { verb: 'return' })).outcome, 'focused');
    await viewer.shows(/Echo: Hello/);

    await client.hub.act(page.key, 'markSeen', {});
    await terminal.type('/model');
    await terminal.shows(/Select model/);
    await until(() =>
      fs.readFileSync(`${t.sandbox.claudeHome}/sessions/${terminal.pid}.json`, 'utf8').includes('dialog open'),
    );
    assert.match((await client.hub.act(page.key, 'go', { verb: 'close' })).reason!, /a menu is open/);
    assert.equal(page.session.wait, undefined);
    terminal.press('Escape');
    await until(() => !/Select model/.test(terminal.screen));
    await terminal.type('/clear');
    await page.until(() => page.session.process.value === 'stopped');
    assert.ok(isAlive(terminal.pid));
  });

  it('stops sending when a terminal opens a session that Muster holds', async () => {
    const client = await t.connect();
    const page = await client.blank('claude');
    await page.turn('Ours');
    const terminal = await Terminal.start(t.sandbox, 'claude', ['--resume', page.session.id!.slice(7)]);
    await page.until(() => page.session.process.value === 'unknown');
    await assert.rejects(page.send('More'), /open both in Muster and in a terminal/);
    assert.match((await client.hub.act(page.key, 'go', { verb: 'return' })).reason!, /cannot tell.*open both/);
    const { pid } = terminal;
    terminal.close();
    await until(() => !isAlive(pid), 'the terminal to end');
    await page.until(() => page.session.process.value === 'running');
    await page.turn('More');
  });

  it("takes status from Codex's daemon, answers its request, and never signals it", async () => {
    const client = await t.connect();
    const { terminal, page } = await inTerminal(client, 'codex', []);
    const daemon = JSON.parse(
      fs.readFileSync(path.join(t.sandbox.codexHome, 'app-server-daemon/daemon.pid'), 'utf8'),
    ).pid;
    await terminal.type('@ask-run touch from-muster');
    assert.equal((await page.request()).call!.text, 'touch from-muster');
    assert.deepEqual([page.session.owner, page.session.wait?.reason], ['other', 'approval']);
    await page.choose('Allow');
    await terminal.shows(/Done\./);
    await page.settles();
    assert.equal((await client.hub.act(page.key, 'go', { verb: 'muster' })).outcome, 'resumed');
    await page.turn('Typed in Muster');
    await terminal.shows(/Echo: Typed in Muster/);
    await client.stopHub();
    assert.deepEqual([isAlive(daemon), fs.existsSync(t.inProject('from-muster'))], [true, true]);
  });

  it('closes one Codex thread while another streams in the same process', async () => {
    const client = await t.connect();
    const [idle, busy] = [await client.blank('codex'), await client.blank('codex')];
    await idle.turn('One');
    await busy.send('@gate other');
    await busy.until(() => busy.lines.includes('assistant: Holding.'));
    const pids = t.sandbox.agentPids();
    assert.deepEqual(
      [
        (await client.hub.act(busy.key, 'go', { verb: 'close' })).outcome,
        (await client.hub.act(idle.key, 'go', { verb: 'close' })).outcome,
      ],
      ['refused', 'closed'],
    );
    await idle.until(() => idle.session.process.value === 'stopped');
    t.sandbox.script.gate('other').end();
    await busy.settles('assistant: Holding. Released.');
    assert.deepEqual([pids.length, t.sandbox.agentPids()], [1, pids]);
  });

  it('undoes a terminal launch that never shows the session', async () => {
    const { methods, closed } = withTerminals(t.sandbox, ['sleep', '1']);
    const client = await t.connect({ methods });
    const { key } = await client.row(await t.sandbox.scripted('claude', 'Earlier'));
    assert.match(
      (await client.hub.act(key, 'go', { verb: 'terminal' })).reason!,
      /ended before it opened this session/,
    );
    assert.deepEqual([closed.length, client.rows.get(key)!.process.value], [1, 'stopped']);
  });

  it('launches nothing while an attempt that a crash left could still succeed', async () => {
    const { methods, terminal } = withTerminals(t.sandbox, ['cat']);
    const first = await t.connect({ methods });
    const id = await t.sandbox.scripted('claude', 'Earlier');
    const { key } = await first.row(id);
    first.hub.act(key, 'go', { verb: 'terminal' }).catch(() => {});
    await until(() => terminal.pid);
    await first.stopHub('SIGKILL');
    const page = await (await t.connect()).open(key);
    assert.deepEqual(
      [page.session.process.value, (await page.client.hub.act(key, 'go', { verb: 'muster' })).outcome],
      ['launching', 'refused'],
    );
    await Terminal.start(t.sandbox, 'claude', ['--resume', id.slice(7)]);
    await page.until(() => page.session.owner === 'other');
  });
});

describe('Finding sessions', () => {
  const t = useSandbox();
  const listed = async (client) => (await client.hub.settled(), [...client.rows.values()]);

  it('takes titles and folders from the records', async () => {
    t.sandbox.folder('.git');
    const folders = ['a.b', 'a_b', 'a-b', '日本語', 'русский'].map((name) => t.sandbox.folder(name));
    fs.symlinkSync(folders[0]!, path.join(t.sandbox.root, 'link'));
    for (const folder of [...folders, path.join(t.sandbox.root, 'link')])
      new ClaudeFile(folder).turn('Hello').save(t.sandbox);
    const padded = new ClaudeFile(folders[1]);
    padded.records.push(
      ...Array.from({ length: 50 }, () => ({ type: 'file-history-snapshot', snapshot: 'x'.repeat(10_000) })),
    );
    padded.turn('After the bookkeeping').save(t.sandbox);
    const empty = new ClaudeFile(folders[1]);
    t.sandbox.write(path.join('home', empty.relativePath), jsonLines([{ type: 'summary', summary: 'Of another' }]));
    const named = new CodexFile(folders[2]).turn('Hello');
    named.save(t.sandbox);
    t.sandbox.write(
      'home/.codex/session_index.jsonl',
      jsonLines(['Old', 'Named'].map((name) => ({ id: named.id, thread_name: name }))),
    );

    const client = await t.connect({ folders });
    const rows = await listed(client);
    assert.deepEqual([...new Set(rows.map(({ project }) => project))].toSorted(), folders.toSorted());
    assert.deepEqual(rows.map(({ title }) => title).toSorted(), [
      'After the bookkeeping',
      ...Array(6).fill('Hello'),
      'Named',
    ]);
    const linked = await client.open(rows.find(({ workdir }) => workdir.endsWith('link')).key);
    await linked.turn('Resumed');
    assert.equal(linked.session.workdir, path.join(t.sandbox.root, 'link'));
  });

  it('keeps a session whose transcript or folder is gone, and refuses to resume it', async () => {
    const [deleted, moved] = [
      new ClaudeFile(t.sandbox.project).turn('Deleted'),
      new CodexFile(t.inProject('moved')).turn('Moved'),
    ];
    const file = deleted.save(t.sandbox);
    moved.save(t.sandbox);
    const client = await t.connect();
    const page = await client.openId(deleted.sessionId);
    await page.act('createMarker', { kind: 'decision', messageId: page.messages[1]!.id });
    fs.rmSync(file);
    await page.until(() => page.session.process.value === 'unavailable' && page.fields.markers[0]?.position === null);
    assert.equal(page.fields.markers[0]!.excerpt, 'Reply to Deleted');
    assert.match((await client.hub.act(page.key, 'go', { verb: 'return' })).reason!, /deleted its transcript/);
    const other = await client.openId(moved.sessionId);
    assert.equal(other.messages.length, 2);
    assert.match((await client.hub.act(other.key, 'go', { verb: 'return' })).reason!, /folder .*moved does not exist/);
    assert.deepEqual(t.sandbox.agentPids(), []);
  });

  it('takes a reused pid for stopped and never signals it, and an unreadable record for unknown', async () => {
    const file = new ClaudeFile(t.sandbox.project).turn('Hello');
    file.save(t.sandbox);
    const bystander = spawn('sleep', ['600'], { env: t.sandbox.env });
    const record = t.sandbox.write(
      `home/.claude/sessions/${bystander.pid}.json`,
      JSON.stringify({ pid: bystander.pid, sessionId: file.id, procStart: '1', startedAt: 1, status: 'idle' }),
    );
    const page = await (await t.connect()).openId(file.sessionId);
    assert.deepEqual(
      [page.session.process.value, (await page.client.hub.act(page.key, 'go', { verb: 'close' })).reason],
      ['stopped', 'It is not running.'],
    );
    fs.writeFileSync(record, '{"pid":');
    await page.until(() => page.session.process.value === 'unknown');
    assert.match(
      (await page.client.hub.act(page.key, 'go', { verb: 'return' })).reason!,
      /its record .*json cannot be read/,
    );
    assert.deepEqual([bystander.exitCode, bystander.signalCode, t.sandbox.agentPids()], [null, null, []]);
  });

  it('says what a partial sweep covered', async () => {
    new ClaudeFile(t.sandbox.project).turn('Fine').save(t.sandbox);
    fs.symlinkSync('loop', path.join(t.sandbox.folder('home/.claude/projects/odd'), 'loop'));
    const client = await t.connect();
    assert.equal((await listed(client)).length, 1);
    assert.match(client.coverage.find(({ agent }) => agent === 'claude')!.problems[0]!, /odd.loop/);
  });

  it("removes only Muster's own records, and remembers that across sweeps and restarts", async () => {
    const file = new ClaudeFile(t.sandbox.project).turn('Hello');
    const at = file.save(t.sandbox);
    const first = await t.connect();
    const page = await first.openId(file.sessionId);
    await page.act('createMarker', { kind: 'checkpoint', messageId: page.messages[0]!.id });
    const copy = await first.hub.syncRecords(undefined);
    await first.hub.act(page.key, 'remove', {});
    await first.hub.checkAgain();
    await first.stopHub();
    const client = await t.connect();
    assert.deepEqual([await listed(client), fs.readFileSync(at, 'utf8')], [[], file.text]);
    file.user('Taken up again', { timestamp: new Date(Date.now() + 1000).toISOString() });
    file.save(t.sandbox);
    const { key } = await client.row(file.sessionId);
    await client.hub.syncRecords(copy!);
    assert.deepEqual(await client.hub.markers(key), []);
  });
});

describe('Needs You', () => {
  const t = useSandbox();

  it('notifies once, in one window, never for the conversation in view, and through the system when no window has focus', async () => {
    const told: string[] = [];
    const window = (name: string, notifications = true) =>
      t.connect({ settings: { notifications }, methods: { announceWait: () => told.push(name) } });
    const [a, b] = [await window('a'), await window('b')];
    const shown = path.join(t.sandbox.root, 'shown');
    fs.chmodSync(t.sandbox.write('bin/notify-send', `#!/bin/sh\necho "$3" >> ${shown}\n`), 0o755);
    const page = await a.blank('claude');
    await page.send([1, 2, 3].map((n) => `@ask-run touch ${n}`).join(' ;; '));
    await b.hub.setPresence({ focused: true, visible: [page.key], remote: false });
    await page.request();
    await b.hub.setPresence({ focused: true, visible: [], remote: false });
    await page.choose('Allow');
    await until(() => told.length);
    await b.hub.setPresence({ focused: false, visible: [page.key], remote: false });
    await page.choose('Allow');
    await eventually(() => assert.match(fs.readFileSync(shown, 'utf8'), /^Needs approval: [^\n]*\n$/));
    assert.deepEqual(told, ['b']);
  });

  it('lists a finished turn until it is viewed, marked seen, or followed by a prompt', async () => {
    const client = await t.connect();
    const page = await client.blank('claude');
    const clears = [
      () => client.hub.setPresence({ focused: true, visible: [page.key], remote: false }),
      () => client.hub.act(page.key, 'markSeen', {}),
      () => page.send('@gate next'),
    ];
    for (const [index, clear] of clears.entries()) {
      await client.hub.setPresence({ focused: true, visible: [], remote: false });
      await page.turn(`Turn ${index}`);
      await page.until(() => page.session.wait?.reason === 'finished');
      await clear();
      await page.until(() => !page.session.wait);
    }
  });
});
