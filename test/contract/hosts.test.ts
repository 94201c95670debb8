import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { useSandbox } from '../support/fixture.ts';
import { startSshd } from '../support/sshd.ts';
import { ClaudeFile, CodexFile, jsonLines } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

describe('Other machines', () => {
  const t = useSandbox();
  let home: string;
  let relay: Awaited<ReturnType<typeof startSshd>>;
  const connect = (...hosts: string[]) => t.connect({ settings: { hosts } });
  beforeEach(async () => {
    home = t.sandbox.folder("far 'away' $(touch ran)");
    relay = await startSshd(t.sandbox, home);
  });
  afterEach(() => relay.close());

  it('lists, pages and follows both agents over one connection, whatever the paths and the clock', async () => {
    const HOUR = 3_600_000;
    fs.chmodSync(t.sandbox.write('ssh/bin/date', '#!/bin/sh\necho $(($(/bin/date +%s) + 3600))\n'), 0o755);
    t.sandbox.write(path.join(home, '.bashrc'), 'echo A login banner\n');
    const [claude, codex] = [
      new ClaudeFile('/srv/app', undefined, Date.now() + HOUR - 600_000).turn('Far'),
      new CodexFile('/srv/app').turn('Away'),
    ];
    const file = t.sandbox.write(
      path.join(home, `.claude/projects/-'$(touch ${path.basename(t.sandbox.root)})' "x"/${claude.id}.jsonl`),
      claude.text,
    );
    codex.save(t.sandbox, home);
    const client = await connect(' box ');
    assert.deepEqual((await client.openId(`${codex.sessionId}@box`)).lines, ['user: Away', 'assistant: Reply to Away']);
    const page = await client.openId(`${claude.sessionId}@box`);
    assert.ok(Math.abs(Date.now() - 600_000 - page.session.updatedAt) < 60_000);
    await page.until(() => page.session.process.value === 'stopped');
    fs.appendFileSync(file, jsonLines(claude.turn('More').records.slice(-2)));
    await page.until(() => page.lines.at(-1) === 'assistant: Reply to More');

    await page.act('createMarker', { kind: 'checkpoint', messageId: page.messages[1]!.id });
    await client.hub.act(page.key, 'link', { targetKey: (await client.row(`${codex.sessionId}@box`)).key });
    await page.until(() => page.fields.markers[0]?.position === 1 && page.fields.cards[0]?.target?.host === 'box');
    assert.match((await client.hub.act(page.key, 'go', { verb: 'return' })).reason!, /not running. "Resume on box"/);
    await assert.rejects(page.send('Hello'), /takes its prompts in a terminal there/);
    assert.equal(relay.connections, 1);
  });

  it('sees a real agent wait there, and knows nothing of it once the host is lost', async () => {
    fs.symlinkSync(t.sandbox.claudeHome, path.join(home, '.claude'));
    const client = await connect('box');
    const local = await client.blank('claude');
    await local.send('@ask-run touch x');
    await local.request();
    const { key } = await client.row(`${local.session.id}@box`);
    const facts = () => [client.rows.get(key)!.process.value, client.rows.get(key)!.activity.value];
    await eventually(() => assert.deepEqual(facts(), ['running', 'approval']));
    relay.refusing = true;
    relay.cut();
    await eventually(() => assert.deepEqual(facts(), ['unknown', 'unknown']));
    await local.choose('Allow');
    await local.settles();
    relay.refusing = false;
    await eventually(() => assert.deepEqual(facts(), ['running', 'idle']));
  });

  it('survives a connection lost in mid-read, and later transfers only what changed', async () => {
    const long = new CodexFile('/srv/app');
    for (let turn = 0; turn < 150; turn++) long.turn(`Prompt ${turn}`, randomBytes(8000).toString('base64'));
    long.save(t.sandbox, home);
    for (let number = 0; number < 50; number++)
      new ClaudeFile('/srv/app').turn(`Old ${number}`, randomBytes(8000).toString('base64')).save(t.sandbox, home);
    let client = await connect('box');
    await until(() => client.rows.size === 51, 'all rows');
    const { key } = await client.row(`${long.sessionId}@box`);
    relay.cutAt = relay.bytes + 400_000;
    await assert.rejects(client.hub.messages(key, { count: 1 }), /connection to box ended/);
    relay.cutAt = Infinity;
    await eventually(async () => assert.equal((await client.hub.messages(key, { count: 1 })).total, 300));

    await client.stopHub();
    relay.bytes = 0;
    client = await connect('box');
    await until(
      () => client.coverage.filter(({ host, listedAt, pending }) => host && listedAt && !pending).length === 3,
      'the sweep',
    );
    assert.ok(client.rows.size === 51 && relay.bytes < 20_000, `${relay.bytes} bytes`);
  });

  it("searches there with the host's grep, and keeps none of its words", async () => {
    const ran = path.join(t.sandbox.root, 'ran');
    const claude = new ClaudeFile('/srv/app').turn('First').turn('The Ärger of a quokkaPouch', 'Later').turn('Last');
    const codex = new CodexFile('/srv/app').turn('Other', `A quokka ran $(touch ${ran})`).turn('Last');
    for (const file of [claude, codex]) file.save(t.sandbox, home);
    const client = await connect('box');
    await until(() => client.rows.size === 2);
    const found = async (query) =>
      (await client.hub.searchHost('box', query)).hits
        .map(({ sessionKey, where }) => `${client.rows.get(sessionKey).agent} ${where}`)
        .toSorted();
    assert.deepEqual(await found('QUOKKA'), ['claude user', 'codex assistant']);
    assert.deepEqual(await found('ärger pouch'), ['claude user']);
    assert.deepEqual(await found(`'$(touch ${ran})' agent:codex`), ['codex assistant']);
    assert.deepEqual(await found('uokka'), []);
    assert.deepEqual(await found('sessionId'), []);
    const [{ sessionKey, messageId }] = (await client.hub.searchHost('box', 'pouch')).hits;
    assert.match((await client.hub.act(sessionKey, 'message', { id: messageId })).text, /quokkaPouch/);
    const stored = fs.globSync(`${t.sandbox.root}/storage/**/*`).filter((file) => fs.statSync(file).isFile());
    assert.deepEqual(
      [fs.existsSync(ran), stored.filter((file) => fs.readFileSync(file).includes('quokka'))],
      [false, []],
    );
    relay.refusing = true;
    relay.cut();
    assert.match((await client.hub.searchHost('box', 'quokka')).problem, /connection to box/);
  });

  it("counts a host's usage once asked, and then what it adds", async () => {
    fs.symlinkSync(t.sandbox.claudeHome, path.join(home, '.claude'));
    const id = await t.sandbox.scripted('claude', 'One');
    const options = {
      env: { ...t.sandbox.env, CLAUDE_CONFIG_DIR: t.sandbox.folder('here') },
      settings: { hosts: ['box'] },
    };
    let client = await t.connect(options);
    await client.row(`${id}@box`);
    const report = () => client.hub.usage({ by: 'project', timeZone: 'UTC' }, true);
    const equalsTheBills = () =>
      eventually(async () => {
        const [{ complete, rows }, billed] = [
          await report(),
          t.sandbox.script.bills.reduce((sum, { input }) => sum + input, 0),
        ];
        assert.deepEqual(
          [complete, rows.map(({ key, input }) => [key, input])],
          [true, [[`box:${t.sandbox.project}`, billed]]],
        );
      });
    assert.partialDeepStrictEqual(await report(), { rows: [], hosts: [{ name: 'box', state: 'left out' }] });
    await client.hub.countHost('box');
    await equalsTheBills();
    await client.stopHub();
    await t.sandbox.run('claude', ['-p', '--resume', id.slice(7), 'Two']);
    client = await t.connect(options);
    await equalsTheBills();
  });

  it('hides the sessions of a host that is removed, and has them as they were once it is back', async () => {
    const file = new ClaudeFile('/srv/app').turn('Far');
    file.save(t.sandbox, home);
    const client = await connect('box');
    const { key } = await client.row(`${file.sessionId}@box`);
    await client.hub.act(key, 'rename', { title: 'Mine' });
    for (const hosts of [[], ['box']]) {
      await client.hub.setContext({ ...client.context, settings: { ...client.context.settings, hosts } });
      await until(() => !client.rows.get(key).blank === !!hosts.length);
      assert.equal((await client.hub.search('mine')).hits.length, hosts.length);
    }
  });

  it('says what to do about a host that cannot be used, and runs nothing in its name', async () => {
    const ran = path.join(t.sandbox.root, 'ran');
    const causes = {
      stranger: /not a known host/,
      locked: /refused your key/,
      [`-oProxyCommand=touch ${ran}`]: /not a host name/,
      [`a$(touch ${ran})`]: /not a host name/,
    };
    const client = await connect(...Object.keys(causes));
    for (const [name, cause] of Object.entries(causes))
      await eventually(() => assert.match(client.coverage.find(({ host }) => host === name)!.problems[0]!, cause));
    await assert.rejects(client.hub.tryHost('locked'), causes.locked);
    assert.ok(!fs.existsSync(ran));
  });
});
