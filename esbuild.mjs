import fs from 'node:fs/promises';
import path from 'node:path';
import * as esbuild from 'esbuild';

const WINDOW_ENTRIES = {
  extension: 'src/extension/extension.ts',
  hubConnection: 'src/extension/ui/hubConnection.ts',
  schemas: 'src/extension/protocol/schemas.ts',
  apiInput: 'src/extension/apiInput.ts',
  usageCsv: 'src/extension/ui/usage/usageCsv.ts',
  exportMarkdown: 'src/extension/ui/exportMarkdown.ts',
};
const HUB_ENTRIES = {
  hub: 'src/extension/hub/app/main.ts',
  reader: 'src/extension/hub/app/readerWorker.ts',
  snapshots: 'src/extension/hub/app/snapshotWorker.ts',
  indexer: 'src/extension/hub/app/indexerProcess.ts',
  copier: 'src/extension/hub/app/copierProcess.ts',
  bridge: 'src/extension/hub/app/bridge.ts',
};
const PAGE_ENTRIES = {
  conversation: 'src/webview/conversation/main.tsx',
  overview: 'src/webview/overview/main.tsx',
  usage: 'src/webview/usage/main.tsx',
  highlight: 'src/webview/markdown/highlight.ts',
  toolkit: 'src/webview/controls/toolkit.ts',
};

/**
 * Whatever is imported dynamically is a bundle of its own, and so costs nothing at activation or before a first paint.
 * @param {string} ending
 * @returns {esbuild.Plugin}
 */
const lateParts = (ending) => ({
  name: 'late-parts',
  setup: (plugin) =>
    plugin.onResolve({ filter: /\.ts$/ }, ({ kind, path: file }) =>
      kind === 'dynamic-import' ? { path: `./${path.basename(file, '.ts')}${ending}`, external: true } : undefined,
    ),
});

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
  /** @type {esbuild.BuildOptions} */
  const forNode = {
    ...common,
    outdir: 'dist',
    outExtension: { '.js': '.cjs' },
    platform: 'node',
    target: 'node22',
    supported: { 'dynamic-import': false },
    logOverride: { 'import-is-undefined': 'error' },
    mainFields: ['module', 'main'],
    external: ['vscode', 'bufferutil', 'utf-8-validate'],
    define: { MUSTER_BUILD: JSON.stringify({ version, builtAt: Date.now() }) },
  };
  await fs.rm('dist', { recursive: true, force: true });
  const results = await Promise.all([
    esbuild.build({ ...forNode, entryPoints: WINDOW_ENTRIES, plugins: [lateParts('.cjs')] }),
    esbuild.build({ ...forNode, entryPoints: HUB_ENTRIES }),
    esbuild.build({
      ...common,
      entryPoints: PAGE_ENTRIES,
      outdir: 'dist/webview',
      format: 'esm',
      plugins: [lateParts('.js')],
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
