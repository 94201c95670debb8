// The hub as a Windows program. Claude Code and Codex do not run under Wine, so the agent is the tests' own small one.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { createMessageConnection, SocketMessageReader, SocketMessageWriter } from 'vscode-jsonrpc/node';
import { trustLevel } from '../../src/extension/hub/agents/codex/trust.ts';
import { rename } from '../../src/extension/hub/base/rename.ts';
import { HUB_EXIT } from '../../src/extension/protocol/hub.ts';
import { realPath } from '../../src/extension/system/paths.ts';
import { Client } from '../support/client.ts';
import { ClaudeFile, jsonLines } from '../support/transcripts.ts';
import { eventually, isAlive, until } from '../support/until.ts';

// The runner deletes the folders, once no process can hold a file in them.
describe('The hub on Windows', () => {
  let [box, clients, launcher] = [];
  const inBox = (...names) => path.join(box.root, ...names);
  const connect = async (options) => {
    const acpAgents = { small: { command: launcher, args: [inBox('kept')] } };
    return clients[clients.push(await Client.connect(box, { settings: { acpAgents }, ...options })) - 1];
  };
  const save = (file) => box.write(path.join('home', '.claude', 'projects', 'p', `${file.id}.jsonl`), file.text);
  const agentPid = () => Number(fs.readFileSync(inBox('kept', 'pid'), 'utf8'));

  beforeEach(() => {
    assert.equal(process.platform, 'win32');
    const root = fs.realpathSync.native(fs.mkdtempSync(path.join(os.tmpdir(), 'muster & co ')));
    const write = (name, text) => {
      fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
      fs.writeFileSync(path.join(root, name), text);
      return path.join(root, name);
    };
    const { SystemRoot } = process.env;
    const env = {
      SystemRoot,
      PATH: `${SystemRoot}\\system32`,
      ComSpec: `${SystemRoot}\\system32\\cmd.exe`,
      USERPROFILE: path.join(root, 'home'),
      TEMP: root,
    };
    box = { root, env, write, project: path.dirname(write('My Project/a.txt', '')) };
    write('kept/prompts', '');
    launcher = write(
      'Program Files/small agent.cmd',
      `@"${process.execPath}" "${path.resolve('test/support/minimalAgent.mjs')}" %*\r\n`,
    );
    clients = [];
  });
  afterEach(async () => {
    for (const client of clients) await client.stopHub();
  });

  it('is one process for all windows, on a pipe that needs the secret', async () => {
    const [one, two] = await Promise.all([connect(), connect()]);
    assert.equal(one.link.pid, two.link.pid);
    const second = spawn(process.execPath, [path.resolve('dist/hub.cjs'), inBox('storage')], {
      env: box.env,
      stdio: 'ignore',
    });
    assert.deepEqual((await once(second, 'exit'))[0], HUB_EXIT.anotherRuns);
    const { socket: pipe } = JSON.parse(fs.readFileSync(inBox('storage', 'hub.json'), 'utf8'));
    assert.match(pipe, /^\\\\\.\\pipe\\muster-/);
    const socket = net.connect(pipe).on('error', () => {});
    const stranger = createMessageConnection(new SocketMessageReader(socket), new SocketMessageWriter(socket));
    stranger.onClose(() => stranger.dispose());
    stranger.listen();
    await assert.rejects(stranger.sendRequest('hello', ['a guess']));
    socket.destroy();
  });

  it('lists, follows and searches transcripts, with one project however its folder is spelled', async () => {
    const client = await connect();
    const spellings = [box.project, box.project.toLowerCase(), box.project.replaceAll('\\', '/')];
    const files = spellings.map((folder, index) => new ClaudeFile(folder).turn(`Prompt ${index}`));
    const [first] = files.map(save);
    const rows = await Promise.all(files.map(({ sessionId }) => client.row(sessionId)));
    assert.deepEqual([...new Set(rows.map(({ project }) => project))], [box.project]);
    const page = await client.open(rows[0].key);
    fs.appendFileSync(first, jsonLines(files[0].turn('A wombat').records.slice(-2)));
    await page.until(() => page.lines.at(-1) === 'assistant: Reply to A wombat');
    await eventually(async () => assert.equal((await client.hub.search('wombat')).hits.length, 2));
    assert.equal(await trustLevel({ [spellings[1]]: { trust_level: 'trusted' } }, box.project), 'trusted');
    assert.equal(await realPath('\\\\?\\c:/gone/x'), 'C:\\gone\\x');
  });

  it('starts, interrupts and ends an agent through a .cmd in a folder with spaces', async () => {
    const page = await (await connect({ folders: [box.project.toLowerCase()] })).blank('small');
    await page.turn('One');
    await page.send('hold');
    await page.until(() => page.lines.at(-1)?.startsWith('assistant: Echo:') && page.lines.length === 4);
    await page.act('interrupt');
    await page.rests();
    assert.equal((await page.client.hub.turns(page.key)).at(-1).outcome, 'interrupted');
    assert.equal((await page.act('go', { verb: 'close' })).outcome, 'closed');
    await until(() => !isAlive(agentPid()));
  });

  it('goes on with a turn, and has its markers, after an update of the editor has ended it', async () => {
    const first = await (await connect()).blank('small');
    await first.turn('One');
    await first.act('createMarker', { kind: 'checkpoint', messageId: first.messages[1].id });
    await first.send('hold');
    await first.until(() => first.lines.length === 4);
    for (const pid of [first.client.link.pid, agentPid()]) if (isAlive(pid)) process.kill(pid);
    const page = await (await connect()).open(first.key);
    await page.until(() => page.session.wait?.reason === 'interrupted');
    await page.act('continueTurn');
    await page.until(
      () => page.lines.at(-1)?.startsWith('assistant: Echo: Continue') && page.session.activity.value === 'idle',
    );
    assert.equal(page.lines[page.fields.markers[0].position], 'assistant: Echo: One');
  });

  it("migrates the last release's storage", async () => {
    const file = new ClaudeFile(box.project).turn('Old');
    save(file);
    const old = await connect({ script: '.cache/release-0.1.0/dist/hub.cjs' });
    const before = await old.openId(file.sessionId);
    await before.act('rename', { title: 'Mine' });
    await before.act('createMarker', { kind: 'bug', name: 'Kept', messageId: before.messages[0].id });
    await old.stopHub();
    const page = await (await connect()).open(before.key);
    await page.until(() => page.session.title === 'Mine' && page.fields.markers[0]?.name === 'Kept');
  });

  it('renames over a file once another program has let go of it', async () => {
    const [from, to] = [box.write('new', 'new'), inBox('held.db')];
    // SQLite opens a file so that nobody may delete it.
    const holder = new DatabaseSync(to);
    holder.exec('CREATE TABLE t (a)');
    assert.throws(() => fs.renameSync(from, to), /EPERM|EBUSY/);
    const renaming = rename(from, to);
    holder.close();
    await renaming;
    assert.equal(fs.readFileSync(to, 'utf8'), 'new');
  });
});
