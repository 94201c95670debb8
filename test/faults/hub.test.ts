import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import type { Client } from '../support/client.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { eventually, isAlive, until } from '../support/until.ts';

const ROUNDS = Number(process.env.MUSTER_FAULT_ROUNDS ?? 9);
const SEED = Number(process.env.MUSTER_FAULT_SEED ?? 11);

describe('Kills of the hub and the agents', () => {
  const t = useSandbox();
  const storage = (name: string) => path.join(t.sandbox.root, 'storage', name);

  it('lose nothing acknowledged and run nothing twice, whatever is killed while two windows work', async () => {
    t.expectsFaults = true;
    const settings = () =>
      ['.claude/settings.json', '.codex/config.toml'].map((file) =>
        fs.readFileSync(path.join(t.sandbox.home, file), 'utf8'),
      );
    const [before, file] = [settings(), t.inProject('README.md')];
    const windows = [await t.connect(), await t.connect()];
    const sessions = await Promise.all(
      AGENTS.map(async (agent) => {
        const page = await windows[0]!.blank(agent);
        await page.turn(`Begin ${agent}`);
        return {
          key: page.key,
          id: page.session.id!,
          messageId: page.messages[0]!.id,
          markers: [] as string[],
          prompts: [] as string[],
          cards: [] as string[],
          drafts: [''],
        };
      }),
    );
    const comments: string[] = [];

    async function work(client: Client, session: (typeof sessions)[number], name: string, acknowledged: () => void) {
      const { key, messageId } = session;
      const steps = [
        () =>
          client.hub
            .act(key, 'send', { text: `@slow ${name} and a few words`, images: [] }, { unattended: true })
            .then(() => session.prompts.push(name)),
        () =>
          client.hub.act(key, 'createMarker', { kind: 'bug', name, messageId }).then(() => session.markers.push(name)),
        () =>
          client.hub
            .createBlank({ agent: 'claude', workdir: t.sandbox.project })
            .then((blank) => client.hub.act(key, 'link', { targetKey: blank.key }))
            .then(({ id }) => session.cards.push(id)),
        () => client.hub.addThread(file, 'text\n', { line: 1, endLine: 1 }, name).then(() => comments.push(name)),
        // A draft that was sent and never acknowledged may or may not have been stored.
        () => (
          session.drafts.push(name),
          client.hub.act(key, 'saveDraft', { text: name }).then(() => (session.drafts = [name]))
        ),
      ];
      for (const step of steps) await step().then(acknowledged, acknowledged);
    }

    for (const [round, after] of fc
      .sample(fc.noBias(fc.integer({ min: 1, max: 10 })), { seed: SEED, numRuns: ROUNDS })
      .entries()) {
      const victim = ['hub', 'agent', 'window'][round % 3];
      const hub = windows[0]!.link.pid;
      let steps = 0;
      const kill = () => {
        if (++steps !== after) return;
        if (victim === 'window') windows[after % 2]!.link.close();
        else
          for (const pid of victim === 'hub' ? [hub] : t.sandbox.agentPids())
            if (isAlive(pid)) process.kill(pid, 'SIGKILL');
      };
      await Promise.all(
        windows.map((client, index) => work(client, sessions[(index + round) % 2]!, `r${round}w${index}`, kill)),
      );
      if (victim === 'hub') await until(() => !isAlive(hub), 'the hub to die');
      for (const [index, client] of windows.entries()) {
        client.link.close();
        windows[index] = await t.connect();
      }
      for (const { key, id, markers, prompts, cards, drafts } of sessions) {
        assert.ok(
          t.sandbox.processes().filter(({ command }) => command.includes(id.split(':')[1]!)).length <= 1,
          'one writer',
        );
        const page = await windows[0]!.open(key);
        await page.until(
          () => page.session.activity.value !== 'active' && ['running', 'stopped'].includes(page.session.process.value),
        );
        await eventually(async () => {
          const said = (await windows[0]!.hub.messages(key, { from: 0, count: 10_000 })).messages.filter(
            ({ kind }) => kind === 'user',
          );
          for (const name of prompts)
            assert.ok(
              [...said, ...page.fields.queue].some(({ text }) => text.includes(`${name} `)),
              `the prompt ${name}`,
            );
          assert.equal(new Set(said.map(({ text }) => text)).size, said.length);
        });
        assert.deepEqual(
          markers.filter((name) => !page.fields.markers.some((marker) => marker.name === name)),
          [],
        );
        assert.deepEqual(
          cards.filter((card) => !page.fields.cards.some((each) => each.id === card)),
          [],
        );
        assert.ok(drafts.includes(page.fields.draftText), `the draft ${page.fields.draftText}`);
      }
      const bodies = (await windows[1]!.hub.allThreads()).map((thread) => thread.comments[0]!.body);
      assert.deepEqual(
        comments.filter((body) => !bodies.includes(body)),
        [],
      );
    }
    assert.ok(sessions.every(({ prompts }) => prompts.length > 1));
    assert.equal(new Set(t.sandbox.script.prompts).size, t.sandbox.script.prompts.length);
    await windows[0]!.stopHub();
    await eventually(() => assert.deepEqual(t.sandbox.processes(), []));
    assert.deepEqual(settings(), before);
    assert.doesNotMatch(fs.readFileSync(storage('hub.log'), 'utf8'), /a few words|r\dw\d|scripted-key/);
  }).timeout(60_000 + ROUNDS * 15_000);
});
