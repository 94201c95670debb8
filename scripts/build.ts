import { build } from '../esbuild.mjs';

await build({ debug: process.argv.includes('--debug') });
