import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Beads } from '../../src/extension/hub/features/tasks/beads.ts';
import { withBeads } from '../support/beads.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

describe('Tasks', () => {
  const t = useSandbox();

  for (const agent of AGENTS) {
    it(`${agent} links itself to a bead, which keeps what it had and then sets the work fact`, async () => {
      const file = withBeads(t.sandbox, [{ id: 'p-1', title: 'First', metadata: { team: 'core' } }]);
      const lastTouched = t.sandbox.write(t.inProject('.beads/last-touched'), 'p-9\n');
      const client = await t.connect();
      const page = await client.blank(agent);
      await page.send('@tool mcp__muster.link_task {"id":"p-1"}');
      await page.choose('Allow');
      await page.settles();
      await page.until(() => page.session.work.value === 'open' && page.session.task?.title === 'First');
      const [bead] = JSON.parse(fs.readFileSync(file, 'utf8'));
      const [team, , link] = Object.values<Record<string, string>>(bead.metadata);
      assert.deepEqual(
        [team, `${link!.agent}:${link!.id}`, link!.folder],
        ['core', page.session.id, t.sandbox.project],
      );
      assert.equal(fs.readFileSync(lastTouched, 'utf8'), 'p-9\n');
      for (const [change, work] of [
        [{ labels: ['human'], status: 'shipped' }, 'done'],
        [{ labels: ['human'] }, 'needs-you'],
        [{ labels: ['human'], status: 'closed' }, 'done'],
      ] as const) {
        withBeads(t.sandbox, [{ ...bead, ...change }]);
        await client.hub.checkAgain();
        await page.until(() => page.session.work.value === work);
        assert.deepEqual(
          client.projectTasks[0]!.waiting.map(({ sessionKey }) => sessionKey),
          work === 'done' ? [] : [page.key],
        );
      }
    });
  }

  it('reads all beads, gates and links made in a terminal, and offers a claimed bead', async () => {
    const [linked, claiming] = ['Linked', 'Claiming'].map((title) => new ClaudeFile(t.sandbox.project).turn(title));
    claiming!.tool('Bash', { command: 'cd . && bd update "p-7" --claim' });
    for (const file of [linked!, claiming!]) file.save(t.sandbox);
    withBeads(t.sandbox, [
      ...Array.from({ length: 60 }, (_, index) => ({
        id: `p-${index}`,
        title: 'Plain',
        status: ['open', 'in_progress', 'blocked'][index % 3],
      })),
      {
        id: 'p-a',
        title: 'Shipped',
        status: 'closed',
        metadata: { muster: true, 'muster.session.any': { agent: 'claude', id: linked!.id } },
      },
      { id: 'p-b', title: 'Sign off', issue_type: 'gate', await_type: 'human' },
      { id: 'p-d', title: 'Later', status: 'open', blocked_by: ['p-0'] },
      { id: 'p-c', title: 'Timer', issue_type: 'gate', await_type: 'timer' },
    ]);
    const client = await t.connect({ env: { ...t.sandbox.env, BD_JSON_ENVELOPE: '1', BEADS_DIR: t.sandbox.home } });
    const tracked = await until(() => client.projectTasks[0], 'a reading');
    assert.deepEqual(
      [tracked.counts, tracked.waiting.map(({ id }) => id)],
      [{ open: 21, inProgress: 20, blocked: 21 }, ['p-b']],
    );
    await eventually(async () =>
      assert.deepEqual(
        [(await client.row(linked!.sessionId)).work.value, (await client.row(claiming!.sessionId)).claimed],
        ['done', 'p-7'],
      ),
    );
    const { key } = await client.row(claiming!.sessionId);
    await assert.rejects(client.hub.act(key, 'linkTask', { taskId: '--all' }), /not the id of a bead/);
    await assert.rejects(client.hub.act(key, 'linkTask', { taskId: 'p-none' }), /no issue found/);
    await client.hub.act(key, 'linkTask', { taskId: ' p-7 ' });
    await until(() => client.rows.get(key)!.task?.id === 'p-7' && !client.rows.get(key)!.claimed, 'the link');
  });

  it('leaves work unknown with the cause, runs nothing untrusted, and says nothing without Beads', async () => {
    const [tracked, plain] = [t.sandbox.project, t.sandbox.folder('home/plain')].map((folder) =>
      new ClaudeFile(folder, undefined, Date.now()).turn('Hello'),
    );
    for (const file of [tracked!, plain!]) file.save(t.sandbox);
    t.sandbox.folder('home/project/.beads');
    const client = await t.connect({ trusted: false });
    const says = async (cause: RegExp) => {
      await client.hub.setContext(client.context);
      await eventually(async () => assert.match((await client.row(tracked!.sessionId)).work.note ?? '', cause));
      assert.equal((await client.row(tracked!.sessionId)).work.value, 'unknown');
    };
    await says(/only in a trusted folder/);
    client.context.trusted = true;
    await says(/Beads was not found.*muster\.beads\.path/);
    fs.rmSync(withBeads(t.sandbox, []));
    await says(/no beads database/);
    t.sandbox.write('bin/bd', '#!/bin/sh\necho \'[{"id":7}]\'');
    await says(/something other than a list/);
    t.sandbox.write('bin/bd', '#!/bin/sh\nexec sleep 100');
    await assert.rejects(new Beads(50).read(t.sandbox.project, client.context), /did not finish/);
    assert.deepEqual((await client.row(plain!.sessionId)).work, { value: 'unknown', at: null });
  });

  it('shows the past as it was, and nothing for a time without a hub', async () => {
    let client = await t.connect();
    await until(async () => (await client.hub.watched()).length, 'watching to begin');
    const page = await client.blank('claude');
    const moment = async () => {
      await client.hub.settled();
      const at = Date.now();
      await until(() => Date.now() > at, 'the clock');
      return at;
    };
    const before = await moment();
    await page.send('@ask-run touch x');
    await page.request();
    const waiting = await moment();
    await page.choose('Allow');
    await page.settles();
    await client.hub.act(page.key, 'setPurpose', { purpose: ' Tidy up ' });
    const idle = await moment();
    await client.stopHub();
    const away = Date.now();
    client = await t.connect();
    const states = await Promise.all(
      [before, waiting, idle, away].map(async (at) =>
        (await client.past(at))?.map(({ word, purpose }) => [word, purpose]),
      ),
    );
    assert.deepEqual(states, [[], [['Needed you', undefined]], [['Was idle', 'Tidy up']], undefined]);
  });
});
