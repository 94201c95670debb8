import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { useSandbox } from '../support/fixture.ts';

describe('Codex, as people have set it up', () => {
  const t = useSandbox();
  const configure = (top: string, tables = '') => {
    const file = path.join(t.sandbox.codexHome, 'config.toml');
    const text = fs.readFileSync(file, 'utf8');
    fs.writeFileSync(file, `${top}\n${top.includes('model =') ? text.replace(/^model = .*/m, '') : text}\n${tables}`);
  };
  const blank = async () => (await t.connect()).blank('codex');

  it("shows the calls of a real model's scripts once each, and the script where it is all there is", async () => {
    configure('model = "gpt-6.3-astra"');
    const page = await blank();
    await page.turn(
      [
        '@script text((await tools.exec_command({ cmd: "echo hi" })).output)',
        '@script await tools.mcp__muster__add_marker({ kind: "bug", name: "Own" })',
        '@script throw new Error("bad")',
        '@tool collaboration.spawn_agent {"task_name":"side","message":"Look"}',
      ].join('\n'),
    );
    const calls = page.messages.filter((message) => message.kind === 'tool');
    assert.deepEqual(
      calls.map(({ name, status }) => `${name} ${status}`),
      ['Run done', 'Add marker done', 'Script failed', 'Subagent done'],
    );
    assert.match(calls[2]!.output!, /^Script error/);
    assert.equal(calls[3]!.subagents!.length, 1);
    await page.until(() => page.messages[page.fields.markers[0]!.position!] === calls[1]);
  });

  it("follows a project's stricter sandbox over the person's wider default", async () => {
    configure('default_permissions = ":danger-full-access"');
    t.sandbox.trustInAgents(t.sandbox.project);
    t.sandbox.write(t.inProject('.codex/config.toml'), 'sandbox_mode = "read-only"\n');
    const page = await blank();
    await page.turn('@run touch made');
    assert.deepEqual([page.control('mode'), fs.existsSync(t.inProject('made'))], [':read-only', false]);
  });

  it('keeps denied files denied in a review, whose requests only the person answers', async () => {
    const secret = t.sandbox.write(t.inProject('secret/key'), 'SECRET TEXT\n');
    configure(
      'default_permissions = "mine"\napprovals_reviewer = "auto_review"',
      `[permissions.mine]\nextends = ":workspace"\n[permissions.mine.filesystem]\n"${path.dirname(secret)}" = "deny"\n`,
    );
    const page = await blank();
    await page.turn('Hello');
    assert.deepEqual([page.control('mode'), page.control('approval')], ['mine', 'auto_review']);
    const { key } = await page.client.hub.startReview({
      agent: 'codex',
      workdir: t.sandbox.project,
      scope: { type: 'uncommitted' },
      instructions: '@run cat README.md secret/key; touch made',
    });
    const review = await page.client.open(key);
    await review.settles();
    assert.deepEqual([review.control('mode'), review.control('approval')], [':read-only', 'on-request']);
    assert.match(t.sandbox.script.requests.at(-1)!, /# project/);
    assert.doesNotMatch(t.sandbox.script.requests.at(-1)!, /SECRET TEXT/);
    assert.ok(!fs.existsSync(t.inProject('made')));
    await page.client.hub.act(key, 'go', { verb: 'close' });
    await review.turn('@run cat secret/key');
    assert.doesNotMatch(t.sandbox.script.requests.at(-1)!, /SECRET TEXT/);
  });

  it('says when an MCP server does not start', async () => {
    configure('', '[mcp_servers.broken]\ncommand = "false"\n');
    const page = await blank();
    await page.turn('Hello');
    await page.until(() => page.fields.warning?.includes('broken'));
  });
});
