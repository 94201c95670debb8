// Runs scripts/<name>.ts, first installing the project's packages if they are missing or out of date.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const STAMP = 'node_modules/.muster-lock';
const lock = createHash('sha256').update(fs.readFileSync('package-lock.json')).digest('hex');
if (!fs.existsSync(STAMP) || fs.readFileSync(STAMP, 'utf8') !== lock) {
  const { status } = spawnSync('npm ci --ignore-scripts --include=dev --no-audit --no-fund', {
    shell: true,
    stdio: 'inherit',
  });
  if (status !== 0) process.exit(status ?? 1);
  fs.writeFileSync(STAMP, lock);
}

const [name] = process.argv.splice(2, 1);
(await import('tsx/esm/api')).register();
try {
  await import(`./${name}.ts`);
} catch (error) {
  console.error(error instanceof Error && error.name === 'Error' ? error.message : error);
  process.exit(1);
}
