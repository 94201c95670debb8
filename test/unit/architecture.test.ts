import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

const sources = fs.globSync('src/**/*.{ts,tsx}').map((file) => {
  const text = fs.readFileSync(file, 'utf8');
  const named = [...text.matchAll(/(?:from |import\(?\s*)'([^']+)'/g)].map(([, name]) => name!);
  const slashed = file.replaceAll(path.sep, '/');
  return {
    file: slashed,
    text,
    imports: named.map((name) => (name.startsWith('.') ? path.posix.join(slashed, '..', name) : name)),
  };
});

const offences = (files: RegExp, forbidden: RegExp) =>
  sources
    .filter(({ file }) => files.test(file))
    .flatMap(({ file, imports }) =>
      imports.filter((name) => forbidden.test(name)).map((name) => `${file} imports ${name}`),
    );

/** The hub's folders, from the top. */
const LAYERS = ['app', 'views', 'features', 'runtime', 'sessions', 'agents', 'history', 'base'];

function cycleIn(edges) {
  const [next, done] = [Map.groupBy(edges, ([from]) => from), new Set()];
  const visit = (node, trail) => {
    if (trail.includes(node)) return [...trail.slice(trail.indexOf(node)), node];
    if (done.has(node)) return undefined;
    const cycle = (next.get(node) ?? []).map(([, to]) => visit(to, [...trail, node])).find(Boolean);
    done.add(node);
    return cycle;
  };
  return [...next.keys()].map((node) => visit(node, [])).find(Boolean);
}

describe('The layers', () => {
  it('keeps protocol free of the editor, Node and every other layer', () => {
    assert.deepEqual(
      offences(/^src\/extension\/protocol\//, /^(?!src\/extension\/protocol\/|zod$|diff$|vscode-jsonrpc$)/),
      [],
    );
  });

  it("copies the editor's API in one file alone", () =>
    assert.deepEqual(
      sources.filter(({ text }) => /import \* as \w+ from 'vscode'/.test(text)),
      [],
    ));

  it('keeps the hub and the window apart', () => {
    assert.deepEqual(offences(/^src\/extension\/hub\//, /^(vscode$|src\/extension\/ui|src\/webview)/), []);
    assert.deepEqual(offences(/^src\/extension\/(ui\/|\w+\.ts)/, /^(src\/extension\/hub|src\/webview)/), []);
  });

  it('keeps what the hub and the window share of the system free of both', () => {
    assert.deepEqual(offences(/^src\/extension\/system\//, /^(?!node:|src\/extension\/system\/)/), []);
  });

  it('lets pages use only the protocol, and the toolkit only through controls', () => {
    assert.deepEqual(offences(/^src\/webview\//, /^(node:|vscode$|src\/extension\/(?!protocol\/))/), []);
    assert.deepEqual(offences(/^src\/(?!webview\/controls\/)/, /webview-ui-toolkit/), []);
  });

  it('lets each folder of the hub import only from those below it', () => {
    const folders = sources.flatMap(({ file }) => /\/hub\/([^/]+)/.exec(file)?.[1] ?? []);
    assert.deepEqual([...new Set(folders)].toSorted(), LAYERS.toSorted());
    for (const [index, layer] of LAYERS.entries())
      assert.deepEqual(
        offences(new RegExp(`/hub/${layer}/`), new RegExp(`/hub/(${LAYERS.slice(0, index).join('|')})/`)),
        [],
      );
  });

  it('lets one feature use another only through its index, and only one way', () => {
    const featureOf = (file: string) => /\/features\/(\w+)\//.exec(file)?.[1];
    const uses = sources.flatMap(({ file, imports }) =>
      imports
        .filter((name) => featureOf(file) && featureOf(name) && featureOf(name) !== featureOf(file))
        .map((name) => [file, name]),
    );
    assert.deepEqual(
      uses.filter(([, name]) => !name!.endsWith('/index.ts')),
      [],
    );
    assert.deepEqual(cycleIn(uses.map((pair) => pair.map(featureOf))), undefined);
    assert.deepEqual(offences(/\/hub\/views\//, /\/features\/\w+\//), []);
  });

  it('has no cycle of imports in the hub or the protocol, types included', () => {
    const inside = sources.filter(({ file }) => /\/(hub|protocol)\//.test(file));
    assert.deepEqual(cycleIn(inside.flatMap(({ file, imports }) => imports.map((name) => [file, name]))), undefined);
    assert.deepEqual(
      cycleIn([
        ['a', 'b'],
        ['b', 'c'],
        ['c', 'b'],
      ]),
      ['b', 'c', 'b'],
    );
  });

  it('keeps the schemas out of the pages, whose first paint they would delay', () => {
    const loaded = new Set(sources.filter(({ file }) => file.startsWith('src/webview/')).map(({ file }) => file));
    for (const file of loaded) {
      const text = sources.find((each) => each.file === file)?.text ?? '';
      for (const [, name] of text.matchAll(/^import (?!type )[^']*'([^']+)'/gm))
        loaded.add(name.startsWith('.') ? path.posix.join(file, '..', name) : name);
    }
    assert.ok(loaded.has('src/extension/protocol/requests.ts'));
    assert.ok(!loaded.has('zod'));
  });

  it('keeps in protocol only the logic that two sides use', () => {
    // These hold the schemas of what is sent, and the two ends of a channel.
    const shared = sources.filter(({ file }) => /\/protocol\/(?!intents|view|rpc|json)/.test(file));
    const sideOf = (file: string) => /\/(hub|webview|protocol)\//.exec(file)?.[1] ?? 'window';
    const lonely = shared.flatMap(({ file, text }) =>
      [...text.matchAll(/^export (?:const|function|class) (\w+)/gm)].flatMap(([, name]) => {
        const word = new RegExp(`\\b${name}\\b`, 'g');
        const sides = new Set(
          sources
            .filter((each) => each.imports.includes(file) && each.text.match(word))
            .map((each) => sideOf(each.file)),
        );
        return sides.size > 1 || sides.has('protocol') || text.match(word)!.length > 1 ? [] : `${name} in ${file}`;
      }),
    );
    assert.deepEqual(lonely, []);
  });

  it('reads transcripts and live records only through a byte source', () => {
    assert.deepEqual(
      offences(
        /\/hub\/.*\/(files|records|tools|pidFiles|writerLocks|transcript|catalog|summary|lines|fileStore)\.ts$/,
        /^node:fs/,
      ),
      [],
    );
  });

  it('knows one agent from another only in agents/', () => {
    assert.deepEqual(offences(/^src\/(?!extension\/hub\/agents\/)/, /\/agents\/\w+\//), []);
    assert.deepEqual(
      sources
        .filter(
          ({ file, text }) =>
            !file.includes('/agents/') && /['"`](claude|codex|gemini|copilot|opencode)['"`]/.test(text),
        )
        .map(({ file }) => file),
      [],
    );
  });
});
