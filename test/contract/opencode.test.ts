import assert from 'node:assert/strict';
import fs from 'node:fs';
import { useSandbox } from '../support/fixture.ts';
import { databaseIn, OpenCodeRows } from '../support/openCodeRows.ts';
import { ClaudeFile } from '../support/transcripts.ts';
import { eventually, until } from '../support/until.ts';

describe('OpenCode', () => {
  const t = useSandbox();

  it("brings a subagent's request to the person, and serves its API to nobody else", async () => {
    t.sandbox.installOpenCode();
    const page = await (await t.connect()).blank('opencode');
    await page.send('@agent @ask-run touch by-subagent');
    const { from, call } = await page.request();
    assert.deepEqual(
      [from, call.text, page.session.wait.reason],
      ['Subtask (@general subagent)', 'touch by-subagent', 'approval'],
    );
    const [, port] = /--port=(\d+)/.exec(
      t.sandbox
        .processes()
        .map(({ command }) => command)
        .join(' '),
    );
    assert.equal((await fetch(`http://127.0.0.1:${port}/permission`)).status, 401);
    await page.choose('Allow');
    await page.settles();
    const child = await page.client.open(await page.client.hub.subagentKey(page.key, page.messages[1].subagents[0]));
    await child.until(() => child.lines.includes('tool: touch by-subagent (done)'));
    assert.equal(child.session.parent, page.session.id);

    await page.send('@agent @ask-run touch never');
    await page.request();
    await page.act('interrupt');
    await page.rests();
    await assert.rejects(page.act('fork', { worktree: true }), /cannot fork a session into another folder/);
    await page.send('@error 500');
    await page.until(() => page.fields.note?.startsWith('Retrying'));
    await page.act('interrupt');
    await page.until(
      () =>
        page.lines.slice(-2).join() === 'user: @error 500,notice: Interrupted' &&
        page.session.activity.value === 'idle',
    );
    await page.act('setControl', { id: 'model', value: 'scripted/other' });
    await page.turn('Still there');
    assert.equal(JSON.parse(t.sandbox.script.requests.at(-1)).model, 'other');
    await page.send('/compact');
    await page.settles('compaction: Conversation compacted');
    assert.equal(page.session.preview, 'Echo: Still there');
  });

  it('reviews without being able to write, whatever the person allows it otherwise', async () => {
    t.sandbox.installOpenCode();
    t.sandbox.env.OPENCODE_CONFIG_CONTENT = '{"permission":{"edit":"allow","bash":"allow"}}';
    t.sandbox.write(t.inProject('a.js'), 'one\n');
    const client = await t.connect();
    const instructions = [
      `@write ${t.inProject('written')} text`,
      '@run touch ran',
      '@agent @run touch delegated',
      '@tool mcp__muster.review_comment {"path":"a.js","line":1,"body":"Wrong"}',
    ].join('\n');
    const { key } = await client.hub.startReview({
      agent: 'opencode',
      workdir: t.sandbox.project,
      scope: { type: 'uncommitted' },
      instructions,
    });
    await until(() => client.rows.get(key).review.state === 'complete');
    assert.deepEqual(fs.readdirSync(t.sandbox.project).toSorted(), ['.git', 'README.md', 'a.js']);
    assert.equal((await client.hub.allThreads()).length, 1);
  });

  it('costs only its own sessions when its database is damaged, and is read again once that is mended', async () => {
    const rows = new OpenCodeRows(databaseIn(t.sandbox.home));
    const id = rows.session(t.sandbox.project);
    rows.turn(id, 'A zebra');
    rows.db.close();
    const whole = fs.readFileSync(rows.file);
    fs.writeFileSync(rows.file, whole.subarray(100));
    new ClaudeFile(t.sandbox.project).turn('Another zebra').save(t.sandbox);
    const client = await t.connect();
    const found = async () => new Set((await client.hub.search('zebra')).hits.map(({ sessionKey }) => sessionKey)).size;
    const problems = () => client.coverage.flatMap((each) => each.problems);
    await eventually(async () => assert.deepEqual([await found(), problems().length], [1, 1]));
    assert.match(problems()[0], /OpenCode's database, .* is damaged/);
    fs.writeFileSync(rows.file, whole);
    await eventually(async () => assert.deepEqual([await found(), problems()], [2, []]));
    assert.equal((await client.row(`opencode:${id}`)).title, 'A zebra');
  });
});
