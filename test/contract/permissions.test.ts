// Narrow modes through every route. Each agent's own default is set wide, so that only Muster can keep a session narrow.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { Terminal, withTerminals } from '../support/terminal.ts';

describe('Permissions through moves, resumes and forks', () => {
  const t = useSandbox();
  beforeEach(() => t.sandbox.trustInAgents(t.sandbox.project));

  const records = (page) =>
    fs
      .globSync(`${t.sandbox.home}/.{claude,codex}/**/*${page.session.id.split(':')[1]}.jsonl`)
      .flatMap((file) => fs.readFileSync(file, 'utf8').trim().split('\n'))
      .map((line) => JSON.parse(line));
  /** The permissions of the last turn, as the agent itself recorded them. */
  const lastTurn = {
    claude: (page) => ({
      mode: records(page).findLast(({ type, permissionMode }) => type === 'user' && permissionMode).permissionMode,
    }),
    codex(page) {
      const { sandbox_policy: sandbox, approval_policy: approval } = records(page).findLast(
        ({ type }) => type === 'turn_context',
      ).payload;
      return { mode: `:${sandbox.type.replace('-write', '')}`, approval };
    },
  };
  const configureCodex = (top: string, bottom = '') => {
    const file = path.join(t.sandbox.codexHome, 'config.toml');
    fs.writeFileSync(file, `${top}\n${fs.readFileSync(file, 'utf8')}\n${bottom}`);
  };
  const widen = {
    claude: () =>
      t.sandbox.write(
        'home/.claude/settings.json',
        '{"permissions":{"defaultMode":"auto"},"skipAutoPermissionPrompt":true}',
      ),
    codex: () => configureCodex('sandbox_mode = "danger-full-access"\napproval_policy = "never"'),
  };
  const MODES = {
    claude: ['plan', 'dontAsk', 'default'].map((mode) => ({ mode })),
    codex: [
      { mode: ':read-only', approval: 'untrusted' },
      { mode: ':workspace', approval: 'on-request' },
    ],
  };
  const choose = async (page, values) => {
    await page.act('loadControls');
    for (const [id, value] of Object.entries(values)) await page.act('setControl', { id, value });
  };
  const typeIn = async (terminal: Terminal, page, text: string) => {
    await terminal.shows(/Echo: /);
    await terminal.type(text);
    await page.settles(`assistant: Echo: ${text}`);
  };

  for (const agent of AGENTS)
    for (const values of MODES[agent]) {
      it(`keeps ${agent} in ${Object.values(values).join(', ')}`, async () => {
        const { terminal, methods } = withTerminals(t.sandbox);
        let page = await (await t.connect()).blank(agent);
        const restart = async () => {
          await page.client.stopHub();
          page = await (await t.connect({ methods })).open(page.key);
        };
        const holds = (route: string, where = page) => assert.deepEqual(lastTurn[agent](where), values, route);
        // Where the agent begins in it anyway, the person has chosen nothing that Muster could go by.
        if (!['default', ':workspace'].includes(values.mode)) await choose(page, values);
        await page.turn('First');
        widen[agent]();

        await restart();
        assert.equal(page.control('mode'), values.mode);
        const fork = await page.client.open((await page.client.hub.act(page.key, 'fork', {})).key);
        await fork.turn('Forked');
        holds('a fork', fork);
        await fork.send('/clear');
        await fork.until(() => !fork.lines.includes('user: First') && fork.session.activity.value === 'idle');
        await fork.turn('Cleared');
        holds('/clear', fork);
        await page.turn('Resumed');
        holds('a resume');

        await restart();
        assert.equal((await page.client.hub.act(page.key, 'go', { verb: 'terminal' })).outcome, 'resumed');
        await typeIn(terminal, page, 'In the terminal');
        holds('a move to a terminal');
        assert.equal((await page.client.hub.act(page.key, 'go', { verb: 'muster' })).outcome, 'resumed');
        await page.turn('Back');
        holds('a move back');
      });
    }

  for (const agent of AGENTS) {
    const narrow = MODES[agent][0]!;
    it(`gives ${agent}'s terminal a mode that was chosen while it was stopped`, async () => {
      const { terminal, methods } = withTerminals(t.sandbox);
      const page = await (await t.connect({ methods })).blank(agent);
      await page.turn('First');
      await page.client.hub.act(page.key, 'go', { verb: 'close' });
      await choose(page, narrow);
      await page.client.hub.act(page.key, 'go', { verb: 'terminal' });
      await typeIn(terminal, page, 'In the terminal');
      assert.deepEqual(lastTurn[agent](page), narrow);
    });

    it(`goes by ${agent}'s transcript where it ran elsewhere, unseen, after a wider choice in Muster`, async () => {
      const first = await (await t.connect()).blank(agent);
      await choose(first, { mode: agent === 'claude' ? 'acceptEdits' : ':danger-full-access' });
      await first.turn('First');
      await first.client.stopHub();
      const id = first.session.id!.split(':')[1]!;
      await t.sandbox.run(
        agent,
        agent === 'claude'
          ? ['-p', '--resume', id, '--permission-mode', 'plan', 'Outside']
          : ['exec', '-s', 'read-only', 'resume', id, 'Outside'],
      );
      const page = await (await t.connect()).open(first.key);
      await page.settles('assistant: Echo: Outside');
      await page.client.hub.settled();
      const fork = await page.client.open(
        (await page.client.hub.act(page.key, 'fork', { messageId: page.messages[1]!.id })).key,
      );
      for (const each of [page, fork]) {
        await each.turn('Again');
        assert.equal(lastTurn[agent](each).mode, narrow.mode);
      }
    });
  }

  it("keeps Codex read-only in a terminal where the person's default is a wider profile", async () => {
    configureCodex('default_permissions = ":danger-full-access"');
    const { terminal, methods } = withTerminals(t.sandbox);
    const page = await (await t.connect({ methods })).blank('codex');
    await choose(page, MODES.codex[0]);
    await page.turn('First');
    await page.client.hub.act(page.key, 'go', { verb: 'terminal' });
    await typeIn(terminal, page, 'In the terminal');
    assert.deepEqual(lastTurn.codex(page), MODES.codex[0]);
  });

  it("keeps the files that a person's own Codex profile denies out of a read-only terminal", async () => {
    const secret = t.sandbox.write('home/secret', 'x');
    configureCodex(
      'default_permissions = "mine"',
      `[permissions.mine]\nextends = ":workspace"\n[permissions.mine.filesystem]\n"${secret}" = "deny"`,
    );
    const { terminal, methods } = withTerminals(t.sandbox);
    const page = await (await t.connect({ methods })).blank('codex');
    await choose(page, MODES.codex[0]);
    await page.turn('First');
    assert.equal((await page.client.hub.act(page.key, 'go', { verb: 'terminal' })).outcome, 'resumed');
    await typeIn(terminal, page, 'In the terminal');
    assert.deepEqual(lastTurn.codex(page), MODES.codex[0]);
    assert.ok(JSON.stringify(records(page).findLast(({ type }) => type === 'turn_context')).includes(secret));
  });

  it('resumes Gemini CLI in the mode that it had, though its default has become wider', async () => {
    t.sandbox.installGemini();
    const page = await (await t.connect()).blank('gemini');
    await page.turn('First');
    await page.client.hub.act(page.key, 'go', { verb: 'close' });
    const file = path.join(t.sandbox.home, '.gemini/settings.json');
    const settings = JSON.parse(fs.readFileSync(file, 'utf8'));
    fs.writeFileSync(
      file,
      JSON.stringify({ ...settings, general: { ...settings.general, defaultApprovalMode: 'auto_edit' } }),
    );
    await page.send('@write new.txt text');
    assert.equal((await page.request()).call!.tool, 'edit');
  });
});
