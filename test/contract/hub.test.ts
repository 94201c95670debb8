import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { createMessageConnection, SocketMessageReader, SocketMessageWriter } from 'vscode-jsonrpc/node';
import { sessionIntents } from '../../src/extension/protocol/intents.ts';
import { remote } from '../../src/extension/protocol/rpc.ts';
import { useSandbox } from '../support/fixture.ts';
import { isAlive, until } from '../support/until.ts';

describe('The hub', () => {
  const t = useSandbox();
  const storage = (name = '') => path.join(t.sandbox.root, 'storage', name);
  const hubs = () => t.sandbox.processes().filter(({ command }) => command.includes('hub.cjs'));

  it('is one process, however many windows start at once', async () => {
    const clients = await Promise.all(Array.from({ length: 5 }, () => t.connect()));
    assert.equal(new Set(clients.map(({ link }) => link.pid)).size, 1);
    await until(() => hubs().length === 1);
  });

  it('keeps its files and its socket to the user, and answers nothing without the secret', async () => {
    await t.connect();
    const { socket } = JSON.parse(fs.readFileSync(storage('hub.json'), 'utf8'));
    const open = [storage(), path.dirname(socket), ...fs.globSync(storage('**'))].filter(
      (file) => fs.statSync(file).mode & 0o077,
    );
    assert.deepEqual(open, []);
    const stream = net.connect(socket);
    await once(stream, 'connect');
    const connection = createMessageConnection(new SocketMessageReader(stream), new SocketMessageWriter(stream));
    connection.listen();
    await assert.rejects(remote(connection).hello('guess'), /Wrong secret/);
    await assert.rejects(remote(connection).attach({}), /Unknown method/);
    stream.destroy();
  });

  it("takes back a session's token for its tools when its process ends", async () => {
    const page = await (await t.connect()).blank('codex');
    await page.turn('Hello');
    const { pid } = await until(() => t.sandbox.processes().find(({ command }) => command.includes('bridge.cjs')));
    const env = Object.fromEntries(
      fs
        .readFileSync(`/proc/${pid}/environ`, 'utf8')
        .split('\0')
        .map((line) => line.split('=')),
    );
    const isServed = () => {
      const socket = net.connect(env.MUSTER_TOOLS_SOCKET).on('error', () => {});
      socket.write(`${env.MUSTER_TOOLS_TOKEN}{"jsonrpc":"2.0","id":1,"method":"ping"}\n`);
      return new Promise((resolve) =>
        socket.once('data', () => resolve(!!socket.destroy())).once('close', () => resolve(false)),
      );
    };
    assert.equal(await isServed(), true);
    await page.act('go', { verb: 'close' });
    assert.equal(await isServed(), false);
  });

  it('carries out every intent that the protocol has', async () => {
    const { hub } = await t.connect();
    for (const name of Object.keys(sessionIntents))
      await assert.rejects(hub.act('none', name, {}), /does not have this session/);
  });

  it('lets turns run through a grace period that the person set, then leaves no process', async () => {
    const client = await t.connect({ settings: { graceSeconds: 2 } });
    const pages = [await client.blank('claude'), await client.blank('codex')];
    await pages[0]!.send('@ask-run touch x');
    await pages[1]!.send('@gate never');
    await pages[0]!.request();
    await pages[1]!.until(() => pages[1]!.lines.includes('assistant: Holding.'));
    client.link.close();
    await until(
      () => !t.sandbox.processes().length,
      () => JSON.stringify(t.sandbox.processes()),
    );

    const next = await t.connect();
    for (const { key } of pages) assert.equal((await next.open(key)).fields.problem?.reason, 'interrupted');
    assert.equal(fs.existsSync(t.inProject('x')), false);
  });

  it('retires for a newer version only once its turn has ended, or when told to', async () => {
    for (const forced of [false, true]) {
      let told = false;
      const client = await t.connect({ methods: { retiring: () => (told = true) } });
      const page = await client.blank('claude');
      await page.send(`@gate ${forced}`);
      await page.until(() => page.lines.includes('assistant: Holding.'));
      await client.hub.retire(false);
      t.sandbox.script.gate(String(forced)).say(' Still going.');
      await page.until(() => page.lines.includes('assistant: Holding. Still going.'));
      if (forced) await client.hub.retire(true);
      else t.sandbox.script.gate('false').end();
      await until(() => told && !isAlive(client.link.pid));
      assert.equal(
        (await (await t.connect()).open(page.key)).fields.problem?.reason,
        forced ? 'interrupted' : undefined,
      );
    }
  });

  it('starts nothing in Restricted Mode, and asks once about a folder outside the workspace', async () => {
    const restricted = await (await t.connect({ trusted: false })).blank('claude');
    await restricted.send('Hello');
    assert.match((await restricted.until(() => restricted.fields.problem)).text, /Restricted Mode/);
    await assert.rejects(restricted.act('loadControls'), /Restricted Mode/);

    const outside = t.sandbox.repository('outside');
    t.sandbox.write(
      path.join(outside, '.claude/settings.json'),
      JSON.stringify({ hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] } }),
    );
    const answers = [false, true];
    const page = await (await t.connect({ methods: { confirmTrust: () => answers.shift() } })).blank('claude', outside);
    await page.send('Hello');
    assert.match((await page.until(() => page.fields.problem)).text, /not a trusted folder/);
    t.sandbox.git(outside, 'config', 'core.fsmonitor', 'touch hooked');
    const declining = await t.connect({ methods: { confirmTrust: () => false } });
    const review = { agent: 'codex', workdir: outside, scope: { type: 'uncommitted' } } as const;
    await assert.rejects(declining.hub.startReview(review), /not a trusted folder/);
    assert.deepEqual([t.sandbox.agentPids(), fs.existsSync(path.join(outside, 'hooked'))], [[], false]);
    await page.act('resumeQueue');
    await page.settles('assistant: Echo: Hello');

    const worktree = path.join(t.sandbox.home, 'outside-worktree');
    t.sandbox.git(outside, 'worktree', 'add', worktree);
    await (await (await t.connect()).blank('codex', worktree)).turn('In a worktree, from another window');
  });

  it('does not trust a folder that only claims to be a worktree', async () => {
    const impostor = path.dirname(
      t.sandbox.write('home/impostor/.git', `gitdir: ${t.sandbox.project}/.git/worktrees/x\n`),
    );
    await assert.rejects(
      (await t.connect()).hub.createSession({ agent: 'claude', workdir: impostor, prompt: 'Hello' }, {}),
      /not a trusted folder/,
    );
  });

  it("gives Codex the sandbox that the person configured, without Codex's marking the folder trusted", async () => {
    const file = path.join(t.sandbox.codexHome, 'config.toml');
    const config = `sandbox_mode = "workspace-write"\n${fs.readFileSync(file, 'utf8')}`;
    fs.writeFileSync(file, config);
    const page = await (await t.connect()).blank('codex');
    await page.turn('@run touch written');
    assert.deepEqual(
      [fs.existsSync(t.inProject('written')), page.control('mode'), fs.readFileSync(file, 'utf8')],
      [true, ':workspace', config],
    );
  });

  it('tells a missing runtime from a missing program, and finds one beside its launcher', async () => {
    const launcher = t.sandbox.write('elsewhere/codex', '#!/usr/bin/env absent-runtime\n');
    fs.chmodSync(launcher, 0o755);
    const create = async (options) =>
      (await t.connect(options)).hub.createSession({ agent: 'codex', workdir: t.sandbox.project, prompt: 'Hello' }, {});
    await assert.rejects(
      create({ settings: { paths: { codex: launcher } } }),
      /is at .*codex, but the runtime that it needs, "absent-runtime", was not found/,
    );
    const started = await create({
      env: { ...t.sandbox.env, PATH: t.sandbox.folder('nothing') },
      settings: { paths: { codex: `${t.sandbox.root}/bin/codex` } },
    });
    assert.equal(started.process.value, 'running');
  });
});
