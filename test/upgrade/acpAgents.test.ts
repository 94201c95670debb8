import assert from 'node:assert/strict';
import { RELEASE } from '../../scripts/lib/release.ts';
import { useSandbox } from '../support/fixture.ts';
import { eventually } from '../support/until.ts';

describe('Copilot CLI and OpenCode that the last release ran as ACP agents', () => {
  const t = useSandbox();

  it('keep their sessions, markers and cards, each once', async () => {
    const acpAgents = {
      gh: { command: t.sandbox.installCopilot(), args: ['--acp'] },
      opencode: { command: t.sandbox.installOpenCode(), args: ['acp', '--port', '0'] },
    };
    const old = await t.connect({ script: `${RELEASE}/dist/hub.cjs`, settings: { acpAgents, graceSeconds: 300 } });
    const pages = await Promise.all(Object.keys(acpAgents).map((agent) => old.blank(agent)));
    for (const page of pages) {
      await page.turn('One');
      await page.send(`@write ${t.inProject(page.session.agent)} text`);
      await page.decide(true);
      await page.until(() => page.lines.at(-1).endsWith('Done.') && page.session.activity.value === 'idle');
      for (const index of [0, 1, 3, -1])
        await page.act('createMarker', { kind: 'checkpoint', messageId: page.messages.at(index).id });
    }
    await old.hub.link(pages[0].key, pages[1].key);
    await old.hub.link(pages[1].key, pages[0].key);
    await old.stopHub();

    const client = await t.connect({ settings: { acpAgents } });
    for (const [index, agent] of ['copilot', 'opencode'].entries()) {
      const page = await client.open(pages[index].key);
      await eventually(() =>
        assert.deepEqual(
          [
            page.session.agent,
            page.fields.markers.map(({ position }) => position),
            page.fields.cards.map(({ target }) => target?.key),
          ],
          [agent, [0, 1, 3, 4], [pages[1 - index].key]],
        ),
      );
      await page.turn('Two');
    }
    assert.equal(client.rows.size, 2);
    assert.equal((await client.blank('gh')).session.agent, 'copilot');
  });
});
