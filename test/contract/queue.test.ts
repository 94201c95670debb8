import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { AgentProcess } from '../../src/extension/hub/agents/agentProcess.ts';
import { AppServer } from '../../src/extension/hub/agents/codex/server.ts';
import { PROGRAMS } from '../support/sandbox.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { isAlive, until } from '../support/until.ts';

describe('A queue', () => {
  const t = useSandbox();

  it('lets no later prompt run ahead while it is paused, and needs the person, also after a crash', async () => {
    const client = await t.connect();
    const page = await client.blank('codex');
    await page.hold('first');
    await page.send('A');
    await page.act('interrupt');
    await page.rests();
    assert.match(await page.send('B'), /queue is paused/);
    await page.until(() => page.queue.join() === 'A (held),B (held)' && page.session.wait?.reason === 'paused');
    await page.act('send', { text: 'Now', images: [], now: true });
    await page.settles('assistant: Echo: Now');

    await client.stopHub('SIGKILL');
    const again = await (await t.connect()).open(page.key);
    await again.until(() => again.session.process.value === 'stopped' && again.session.wait?.reason === 'paused');
    await again.act('resumeQueue');
    await again.settles('assistant: Echo: B');
    assert.deepEqual(t.sandbox.script.prompts, ['@gate first', 'Now', 'A', 'B']);
    assert.deepEqual(
      (await again.client.hub.turns(page.key)).map(({ outcome }) => outcome),
      ['interrupted', 'finished', 'finished', 'finished'],
    );
  });

  it('waits for a prompt that is being edited', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.hold('first');
    for (const text of ['Half', 'After']) await page.send(text);
    const { id } = await page.until(() => page.fields.queue[0]);
    await page.act('startEdit', { id });
    t.sandbox.script.gate('first').end();
    await page.until(() => page.session.wait?.reason === 'paused');
    await assert.rejects(page.act('endEdit', { id, text: ' ' }), /empty/);
    await page.act('endEdit', { id, text: 'Whole' });
    await page.settles('assistant: Echo: After');
    assert.deepEqual(t.sandbox.script.prompts, ['@gate first', 'Whole', 'After']);
  });

  it('keeps its prompt when the agent dies while it starts, and is not left active', async () => {
    const real = fs.realpathSync(path.join(t.sandbox.root, 'bin/claude'));
    // It dies at a call of the start whose failure the adapter passes over.
    const filter = `sed -u '/get_settings/{e kill -9 '$$$'\nd}'`;
    const dying = t.sandbox.write('bin/dying', `#!/bin/bash\nexec '${real}' "$@" < <(${filter})\n`);
    fs.chmodSync(dying, 0o755);
    const client = await t.connect({ settings: { paths: { claude: dying } } });
    const page = await client.blank('claude');
    await page.send('Kept');
    await page.until(() => page.session.process.value === 'stopped' && /SIGKILL/.test(page.fields.problem?.text));
    assert.deepEqual([page.queue, page.session.activity.value], [['Kept (held)'], 'error']);
  });
});

describe('Many sessions at once', () => {
  const t = useSandbox();

  it('gets Codex to answer a burst of requests, and sends again what it refuses as overloaded', async () => {
    const program = { label: 'Codex', file: PROGRAMS.codex, env: t.sandbox.env };
    const real = await AgentProcess.start(program, ['app-server'], t.sandbox.home);
    // Muster never sends enough at once to cause the refusal, so the wire turns every tenth reply into one.
    const error = { code: -32_001, message: 'Server overloaded; retry later.' };
    let replies = 0;
    const listen = (take) =>
      real.listen((message) => take(message.result && ++replies % 10 === 0 ? { id: message.id, error } : message));
    const server = await AppServer.connect({ ended: real.ended, write: (message) => real.write(message), listen });
    const lists = await Promise.all(Array.from({ length: 2000 }, () => server.request('thread/loaded/list')));
    assert.ok(lists.every(({ data }) => data.length === 0) && replies > 2200);
    await assert.rejects(server.request('no/such/method'), /unknown variant/);
  });

  it('starts every one of sixty Codex sessions, with its prompt', async () => {
    const { hub } = await t.connect();
    const prompts = Array.from({ length: 60 }, (_, index) => `Task ${index}`);
    const rows = await Promise.all(
      prompts.map((prompt) => hub.createSession({ agent: 'codex', workdir: t.sandbox.project, prompt }, {})),
    );
    for (const { key } of rows)
      await until(async () => (await hub.turns(key))[0]!.outcome === 'finished', 'a turn', 60_000);
    assert.deepEqual(t.sandbox.script.prompts.toSorted(), prompts.toSorted());
  });
});

describe('An agent that hangs', () => {
  const t = useSandbox();
  const freeze = () => t.sandbox.agentPids().forEach((pid) => process.kill(pid, 'SIGSTOP'));

  it('says so after an interrupt, and is ended only once the person has heard who shares it', async () => {
    const [asked, answers] = [[], [false, true]];
    const confirmEndProcess = (...args) => (asked.push(args), answers.shift());
    const client = await t.connect({ methods: { confirmEndProcess } });
    const [page, other] = [await client.blank('codex'), await client.blank('codex')];
    await Promise.all([page.hold('one'), other.hold('two')]);
    await assert.rejects(page.act('endProcess'), /is responding/);
    freeze();
    await page.act('interrupt');
    await page.until(() => page.session.wait?.reason === 'hung');
    assert.equal((await page.act('go', { verb: 'close' })).outcome, 'refused');
    await page.act('endProcess');
    assert.deepEqual([asked, t.sandbox.agentPids().length > 0], [[['@gate one', ['@gate two']]], true]);
    await page.act('endProcess');
    await other.until(() => other.session.wait?.reason === 'interrupted' && page.session.process.value === 'stopped');
    assert.equal(page.fields.problem, null);
    await page.turn('Again');
  });

  it('is not forced by Close Session, and closes when it wakes', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.turn('Hello');
    const [pid] = t.sandbox.agentPids();
    freeze();
    assert.match((await page.act('go', { verb: 'close' })).reason, /does not answer.*End Process/);
    await page.until(() => page.session.wait?.reason === 'hung');
    assert.match((await page.act('go', { verb: 'close' })).reason, /does not answer/);
    assert.ok(isAlive(pid));
    process.kill(pid, 'SIGCONT');
    await page.until(() => page.session.process.value === 'stopped' && page.session.wait?.reason !== 'hung');
  });

  it('runs nothing after Stop, also where a prompt was waiting for its process to end', async () => {
    const page = await (await t.connect()).blank('claude');
    await page.turn('Hello');
    const [pid] = t.sandbox.agentPids();
    freeze();
    const closing = page.act('go', { verb: 'close' });
    await page.until(() => page.session.process.note === 'Closing');
    await page.send('Too late');
    const stopping = page.act('stop');
    await page.until(() => page.queue.join() === 'Too late (held)');
    process.kill(pid, 'SIGCONT');
    await Promise.all([closing, stopping]);
    await page.until(() => page.session.process.value === 'stopped');
    assert.deepEqual([t.sandbox.script.prompts, t.sandbox.agentPids()], [['Hello'], []]);
  });

  it('keeps the first prompt of a session that is stopped while it waits to start', async () => {
    const mute = t.sandbox.write('bin/mute', '#!/bin/sh\nexec sleep 600\n');
    fs.chmodSync(mute, 0o755);
    const client = await t.connect({ settings: { paths: { claude: mute } } });
    const create = (prompt) => client.hub.createSession({ agent: 'claude', workdir: t.sandbox.project, prompt }, {});
    for (let index = 0; index < 8; index++) create(`Ahead ${index}`).catch(() => {});
    await until(() => t.sandbox.processes().filter(({ command }) => command.startsWith('sleep')).length === 8);
    const refused = assert.rejects(create('Last'), /closed the session/);
    const page = await client.open(
      (await until(() => [...client.rows.values()].find(({ title }) => title === 'Last'))).key,
    );
    await Promise.all([page.act('stop'), refused]);
    await page.until(() => page.queue.join() === 'Last (held)');
  });

  it('can be ended while it starts, and the prompt stays', async () => {
    const mute = t.sandbox.write('bin/mute', '#!/bin/sh\nexec sleep 600\n');
    fs.chmodSync(mute, 0o755);
    const settings = { paths: { claude: mute, codex: mute } };
    const client = await t.connect({ settings, methods: { confirmEndProcess: () => true } });
    const end = async (agent) => {
      const page = await client.blank(agent);
      await page.send('Kept');
      await page.act('interrupt');
      await page.until(() => page.session.wait?.reason === 'hung');
      await page.act('endProcess');
      await page.until(() => page.session.process.value === 'stopped' && page.fields.draftText === 'Kept');
    };
    await Promise.all(AGENTS.map(end));
  });

  it('hands back to the composer a lone prompt that is interrupted at once, so that its correction runs', async () => {
    const client = await t.connect();
    for (const agent of AGENTS) {
      const page = await client.blank(agent);
      await page.send('Oops');
      await page.act('interrupt');
      await page.until(() => page.fields.draftText === 'Oops' && !page.queue.length);
      await page.turn('Meant this');
    }
    assert.deepEqual(t.sandbox.script.prompts, ['Meant this', 'Meant this']);
  });
});
