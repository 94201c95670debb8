import assert from 'node:assert/strict';
import fs from 'node:fs';
import { statusLabel } from '../../src/extension/protocol/status.ts';
import { AGENTS, useSandbox } from '../support/fixture.ts';
import { inTerminal, Terminal, withTerminals } from '../support/terminal.ts';
import { eventually, until } from '../support/until.ts';

describe('What became of a turn and its calls', () => {
  const t = useSandbox();
  /** Codex hangs if Ctrl+Z meets it as it starts git. */
  const folderWithoutGit = () => {
    t.sandbox.trustInAgents(t.sandbox.folder('home/plain'));
    return t.sandbox.folder('home/plain');
  };
  const outcomes = (page) =>
    page.messages.flatMap(({ kind, status, asked }) =>
      kind === 'tool' ? `${status}${status === 'done' && asked ? ', allowed' : ''}` : [],
    );

  for (const agent of [...AGENTS, 'gemini']) {
    describe(agent, () => {
      beforeEach(() => agent === 'gemini' && t.sandbox.installGemini());

      it('tells apart allowed, denied, never answered, interrupted and failed, live and after a crash', async () => {
        const first = await (await t.connect()).blank(agent);
        const interrupt = () => first.act('interrupt').then(() => first.rests());
        await first.send('@ask-run touch x && sleep 40');
        await first.choose('Allow');
        await until(() => fs.existsSync(t.inProject('x')));
        await interrupt();
        await until(() => !t.sandbox.processes().some(({ command }) => command.includes('sleep')));
        await first.send('@ask-run touch unanswered');
        await first.request();
        await interrupt();
        for (const [command, choice] of [
          ['touch denied', agent === 'gemini' ? 'Reject' : 'Deny'],
          ['touch allowed', 'Allow'],
          ['touch failed && exit 3', 'Allow'],
        ]) {
          await first.send(`@ask-run ${command}`);
          await first.choose(choice!);
          await first.settles();
        }
        const expected = ['interrupted', 'unanswered', 'denied', 'done, allowed', 'failed'];
        await eventually(() => assert.deepEqual(outcomes(first), expected));
        await first.send('@ask-run touch crashed');
        await first.request();
        await first.client.stopHub('SIGKILL');
        const page = await (await t.connect()).open(first.key);
        await eventually(() => assert.deepEqual(outcomes(page), [...expected, 'unanswered']));
        await page.until(() => page.session.process.value === 'stopped');
        if (agent === 'claude')
          await page.until(() => page.lines.at(-1) === 'assistant: Done.' && page.session.preview === 'Done.');
        assert.equal(page.session.wait?.reason, 'interrupted');
        await page.turn('Next');
        assert.deepEqual(outcomes(page), [...expected, 'unanswered']);

        // With the transcript alone, nothing reads as denied that was not.
        const unseen = await (await t.connect({ storage: 'other' })).openId(page.session.id!);
        const stopped = agent === 'gemini' ? 'interrupted' : 'skipped';
        assert.deepEqual(outcomes(unseen).slice(0, 3), ['interrupted', stopped, 'denied']);
      });

      it('keeps a reply that was cut off, in its place', async () => {
        const page = await (await t.connect()).blank(agent);
        await page.turn('First');
        await page.send('@gate one');
        await page.until(() => page.lines.includes('assistant: Holding.'));
        await page.act('interrupt');
        await page.rests();
        await page.turn('Next');
        if (agent === 'codex') {
          await page.send('@gate two');
          await page.until(() => page.lines.at(-1) === 'assistant: Holding.');
          await page.act('send', { text: 'Now', images: [], now: true });
          await page.settles('assistant: Echo: Now');
        }
        const { messages } = await page.client.hub.messages(page.key, {});
        assert.deepEqual(
          messages
            .slice(2)
            .filter(({ kind }) => kind !== 'notice')
            .map(({ text, unsaved }) => text + (unsaved ? ' (unsaved)' : '')),
          [
            '@gate one',
            agent === 'claude' ? 'Holding.' : 'Holding. (unsaved)',
            'Next',
            'Echo: Next',
            ...(agent === 'codex' ? ['@gate two', 'Holding. (unsaved)', 'Now', 'Echo: Now'] : []),
          ],
        );
      });

      it('gives a request the words that came just before it', async () => {
        const page = await (await t.connect()).blank(agent);
        await page.send('@tell This deletes your data. ;; @ask-run touch x');
        await page.until(() => page.session.request?.said === 'This deletes your data.');
      });
    });
  }

  for (const agent of AGENTS) {
    it(`shows ${agent}'s model, mode and context after the hub has exited, and retitles on a resend of the first prompt`, async () => {
      const first = await (await t.connect()).blank(agent);
      await first.turn('Mistaken');
      await first.act('resend', { messageId: first.messages[0]!.id, text: 'Meant', restoreFiles: false });
      await first.settles('assistant: Echo: Meant');
      await first.until(() => first.session.title === 'Meant' && first.fields.context && first.lines.length === 2);
      const shown = (page) => [page.session.title, page.control('model'), page.control('mode'), !!page.fields.context];
      const before = shown(first);
      await first.client.stopHub();
      assert.deepEqual(shown(await (await t.connect()).open(first.key)), before);
      assert.ok(before.every(Boolean));
    });

    it(`brings ${agent} back after Ctrl+Z in a terminal that has no shell`, async () => {
      const { terminal, methods } = withTerminals(t.sandbox);
      const page = await (await t.connect({ methods })).blank(agent, folderWithoutGit());
      await page.turn('First');
      await page.client.hub.act(page.key, 'go', { verb: 'terminal' });
      await terminal.shows(/Echo: First/);
      const output = t.inProject('output');
      terminal.tmux('pipe-pane', '-t', terminal.name, `cat > ${output}`);
      terminal.press('C-z');
      // It turns bracketed paste on again as it comes back.
      await until(() => fs.existsSync(output) && fs.readFileSync(output, 'utf8').includes('[?2004h'));
      // Keys that come before it has settled are dropped.
      await until(() => {
        terminal.press('z');
        return terminal.screen.includes('zzz');
      });
    });

    it(`never shows /compact after ${agent}'s divider`, async () => {
      const page = await (await t.connect()).blank(agent);
      await page.turn('First');
      await page.send('/compact');
      await page.until(() => page.messages.some(({ kind }) => kind === 'compaction'));
      await page.rests();
      await page.until(() => page.messages.findLast(({ kind }) => kind !== 'notice')?.kind === 'compaction', 3000);
    });

    it(`says that a suspended ${agent} is suspended`, async () => {
      const folder = folderWithoutGit();
      const client = await t.connect();
      // Only a shell with job control leaves a program suspended.
      const terminal = new Terminal(t.sandbox).open(['bash', '-l'], folder);
      await terminal.shows(/[#$] ?$/m);
      await terminal.type(agent === 'claude' ? 'claude --permission-mode default' : 'codex --no-daemon');
      await terminal.shows(agent === 'claude' ? /❯/ : /›[^]*scripted-model/i);
      await terminal.type('@gate held');
      const row = () => [...client.rows.values()].find(({ owner }) => owner === 'other')!;
      await until(() => t.sandbox.script.prompts.length && row());
      terminal.press('C-z');
      await until(() => statusLabel(row()) === 'Suspended');
      assert.match((await client.hub.act(row().key, 'go', { verb: 'close' })).reason!, /suspended/);
      await terminal.type('fg');
      await until(() => statusLabel(row()) !== 'Suspended');
    });
  }

  it('takes a failed session out of Needs You on Archive, Mark Seen and a handoff', async () => {
    const client = await t.connect();
    const { hub } = client;
    for (const settle of [
      (key) => hub.act(key, 'archive', { archived: true }),
      (key) => hub.act(key, 'markSeen', {}),
      (key) => hub.act(key, 'handOff', { agent: 'claude' }),
    ]) {
      const page = await client.blank('codex');
      await page.send('@error 429');
      await page.until(() => page.session.wait?.reason === 'error' && page.lines.at(-1)?.startsWith('error'));
      await settle(page.key);
      await page.until(() => !page.session.wait);
    }
  });

  it("counts a terminal's turn as seen only if the person has not left that terminal", async () => {
    t.sandbox.trustInAgents(t.sandbox.project);
    const client = await t.connect();
    const { terminal, page } = await inTerminal(client, 'claude');
    const viewer = terminal.attach();
    const look = (leftAt: number) =>
      client.hub.setPresence({ focused: true, visible: [], remote: false, terminal: { pid: viewer.pid, leftAt } });
    await until(() => terminal.tmux('list-clients').trim());
    await look(Date.now());
    await client.hub.settled();
    assert.equal(page.session.wait?.reason, 'finished');
    await terminal.type('Watched');
    await page.settles('assistant: Echo: Watched');
    await page.until(() => !page.session.wait);
  });
});
