import assert from 'node:assert/strict';
import { ReplayStore } from '../../src/extension/hub/history/replayStore.ts';
import { summaryOf } from '../../src/extension/hub/history/store.ts';
import { Transcript } from '../../src/extension/hub/history/transcript.ts';

const said = (id, text) => ({ facts: { workdir: '/work' }, pieces: [{ message: { id, kind: 'assistant', text } }] });

describe('History that is not in files', () => {
  it('is paged and summarized as it grows, and read again once it is replaced', async () => {
    const store = new ReplayStore();
    const transcript = new Transcript(store, () => store.locate('a'));
    let previous;
    const read = async () => {
      const outline = await transcript.whole();
      previous = await summaryOf(store, await store.locate('a'), { previous, whole: true });
      return [
        (await Array.fromAsync(transcript.read(outline, outline.branch))).map(({ text }) => text),
        previous.summary.preview,
      ];
    };
    store.write('a', [said('1', 'One')], 'append');
    assert.deepEqual(await read(), [['One'], 'One']);
    store.write('a', [said('2', 'Two'), said('1', 'One, changed')], 'append');
    assert.deepEqual((await read())[0], ['One, changed', 'Two']);
    store.write('a', [said('3', 'Three')], 'replace');
    assert.deepEqual(await read(), [['Three'], 'Three']);
  });

  it('lets go of the oldest stopped conversations past its limit, and never of one that runs', async () => {
    const store = new ReplayStore(2500);
    store.keep('runs');
    for (const id of ['runs', 'a', 'b', 'c']) {
      store.write(id, [said('1', 'x'.repeat(1000))], 'append');
      if (id !== 'runs') store.release(id);
    }
    assert.deepEqual([...(await store.list()).conversations.keys()], ['runs', 'b', 'c']);
    assert.deepEqual([...(await store.changes()).values()].includes(undefined), false);
  });
});
