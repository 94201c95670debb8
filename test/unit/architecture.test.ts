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

describe('The layers', () => {
  it('keeps protocol free of the editor, Node and every other layer', () => {
    assert.deepEqual(
      offences(/^src\/extension\/protocol\//, /^(?!src\/extension\/protocol\/|zod$|diff$|vscode-jsonrpc$)/),
      [],
    );
  });

  it('keeps the hub and the window apart', () => {
    assert.deepEqual(offences(/^src\/extension\/hub\//, /^(vscode$|src\/extension\/ui|src\/webview)/), []);
    assert.deepEqual(offences(/^src\/extension\/(ui\/|\w+\.ts)/, /^(src\/extension\/hub|src\/webview)/), []);
  });

  it('keeps what the hub and the window share of the system free of both', () => {
    assert.deepEqual(offences(/^src\/extension\/system\//, /^(?!node:)/), []);
  });

  it('lets pages use only the protocol, and the toolkit only through controls', () => {
    assert.deepEqual(offences(/^src\/webview\//, /^(node:|vscode$|src\/extension\/(?!protocol\/))/), []);
    assert.deepEqual(offences(/^src\/(?!webview\/controls\/)/, /webview-ui-toolkit/), []);
  });

  it('reads transcripts and live records only through a byte source', () => {
    assert.deepEqual(
      offences(
        /\/hub\/.*\/(files|records|tools|pidFiles|writerLocks|transcript|catalog|summary|lines)\.ts$/,
        /^node:fs/,
      ),
      [],
    );
  });

  it('knows one agent from another only in agents/', () => {
    assert.deepEqual(offences(/^src\/(?!extension\/hub\/agents\/)/, /\/agents\/\w+\//), []);
    assert.deepEqual(
      sources
        .filter(({ file, text }) => !file.includes('/agents/') && /['"`](claude|codex|gemini)['"`]/.test(text))
        .map(({ file }) => file),
      [],
    );
  });
});
