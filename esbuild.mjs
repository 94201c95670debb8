import fs from 'node:fs/promises';
import path from 'node:path';
import * as esbuild from 'esbuild';

const NODE_ENTRIES = {
  extension: 'src/extension/extension.ts',
  hub: 'src/extension/hub/main.ts',
  reader: 'src/extension/hub/readerWorker.ts',
  indexer: 'src/extension/hub/indexerWorker.ts',
  bridge: 'src/extension/hub/tools/bridge.ts',
};
const PAGE_ENTRIES = {
  conversation: 'src/webview/conversation/main.tsx',
  map: 'src/webview/map/main.tsx',
  highlight: 'src/webview/markdown/highlight.ts',
};

/**
 * A page is one file, since each further round of imports delays its first paint. Only the highlighter loads later.
 * @type {esbuild.Plugin}
 */
const lateHighlighter = {
  name: 'late-highlighter',
  setup: (plugin) =>
    plugin.onResolve({ filter: /\/highlight\.ts$/ }, ({ kind }) =>
      kind === 'dynamic-import' ? { path: './highlight.js', external: true } : undefined,
    ),
};

/**
 * The licence of every package that has code in a bundle.
 * @param {string[]} inputs
 * @returns {Promise<string>}
 */
async function notices(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const sections = [...folders].toSorted().map(async (folder) => {
    const { name, version, license } = JSON.parse(await fs.readFile(path.join(folder, 'package.json'), 'utf8'));
    const files = (await fs.readdir(folder)).filter((file) => /^licen[cs]e/i.test(file));
    const texts = await Promise.all(files.map((file) => fs.readFile(path.join(folder, file), 'utf8')));
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  return (await Promise.all(sections)).join(`\n\n${'-'.repeat(80)}\n\n`);
}

/**
 * Builds everything that ships into dist/.
 * @param {{ debug?: boolean }} [options]
 * @returns {Promise<void>}
 */
export async function build({ debug = false } = {}) {
  const { version } = JSON.parse(await fs.readFile('package.json', 'utf8'));
  const common = {
    bundle: true,
    minify: !debug,
    sourcemap: debug,
    metafile: true,
    legalComments: /** @type {const} */ ('none'),
  };
  await fs.rm('dist', { recursive: true, force: true });
  const results = await Promise.all([
    esbuild.build({
      ...common,
      entryPoints: NODE_ENTRIES,
      outdir: 'dist',
      outExtension: { '.js': '.cjs' },
      platform: 'node',
      target: 'node22',
      mainFields: ['module', 'main'],
      external: ['vscode', 'bufferutil', 'utf-8-validate'],
      define: { MUSTER_BUILD: JSON.stringify({ version, builtAt: Date.now() }) },
    }),
    esbuild.build({
      ...common,
      entryPoints: PAGE_ENTRIES,
      outdir: 'dist/webview',
      format: 'esm',
      plugins: [lateHighlighter],
      target: 'chrome130',
      loader: { '.ttf': 'file' },
      define: { 'process.env.NODE_ENV': '"production"' },
    }),
  ]);
  const inputs = results.flatMap(({ metafile }) =>
    Object.values(metafile?.outputs ?? {}).flatMap((output) => Object.keys(output.inputs)),
  );
  await fs.writeFile('dist/THIRD-PARTY-NOTICES.txt', await notices(inputs));
}
