import assert from 'node:assert/strict';
import fs from 'node:fs';
import { LIMITS, megabytes } from '../../src/extension/protocol/limits.ts';

const { contributes } = JSON.parse(fs.readFileSync('package.json', 'utf8'));

describe('The manifest and the manual', () => {
  it('let no repository choose a setting, and describe each', () => {
    const manual = fs.readFileSync('docs/setup.md', 'utf8');
    for (const [name, { scope }] of Object.entries<{ scope: string }>(contributes.configuration.properties))
      assert.deepEqual([name, scope, manual.includes(`\`${name}\``)], [name, 'machine', true]);
  });

  it('state every limit', () => {
    const manual = fs.readFileSync('docs/limits.md', 'utf8');
    for (const [name, value] of Object.entries(LIMITS))
      assert.ok(manual.includes(`| ${name.endsWith('Bytes') ? megabytes(value) : value.toLocaleString('en')} `), name);
  });
});
