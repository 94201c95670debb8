#!/usr/bin/env node
// Stands in for `bd`, whose database needs Dolt. It prints what Beads 1.0.5 does, from .beads/beads.json.
import fs from 'node:fs';
import { parseArgs } from 'node:util';

const FILE = `${process.env.BEADS_DIR ?? '.beads'}/beads.json`;
const [text, flag] = [{ type: 'string' }, { type: 'boolean' }];
const {
  values,
  positionals: [verb, id],
} = parseArgs({
  allowPositionals: true,
  options: { json: flag, readonly: flag, all: flag, limit: text, 'has-metadata-key': text, metadata: text },
});
const fail = (message) => {
  console.error(`Error: ${message}`);
  process.exit(1);
};
if (!process.env.BD_DISABLE_METRICS) fail('this call would have been reported');
if (process.env.BD_BACKUP_ENABLED !== 'false' || process.env.BD_DOLT_AUTO_PUSH !== 'false')
  fail('this call would have pushed');
if (!fs.existsSync(FILE)) fail('no beads database found');
const beads = JSON.parse(fs.readFileSync(FILE, 'utf8')).map((bead) => ({
  priority: 2,
  created_at: '2026-01-05T09:00:00Z',
  updated_at: '2026-01-05T09:00:00Z',
  ...bead,
}));
let shown = beads.filter(
  (bead) => (bead.issue_type === 'gate') === (verb === 'gate') && (values.all || bead.status !== 'closed'),
);
if (verb === 'blocked') shown = shown.filter(({ blocked_by }) => blocked_by);
if (values['has-metadata-key']) shown = shown.filter(({ metadata = {} }) => values['has-metadata-key'] in metadata);
if (values.limit !== '0') shown = shown.slice(0, Number(values.limit ?? 50));
if (verb === 'update') {
  const [bead = fail(`no issue found matching "${id}"`)] = (shown = beads.filter((each) => each.id === id));
  const metadata = JSON.parse(values.metadata);
  if (values.readonly || Object.keys(metadata).some((key) => !/^[a-zA-Z][a-zA-Z0-9_.]*$/.test(key)))
    fail('invalid metadata key');
  bead.metadata = { ...bead.metadata, ...metadata };
  fs.writeFileSync(FILE, JSON.stringify(beads));
  fs.writeFileSync('.beads/last-touched', `${id}\n`);
}
if (verb === 'statuses') shown = { custom_statuses: [{ name: 'shipped', category: 'done' }] };
console.log(JSON.stringify(process.env.BD_JSON_ENVELOPE ? { schema_version: 1, data: shown } : shown));
