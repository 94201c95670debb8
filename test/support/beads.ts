import fs from 'node:fs';
import path from 'node:path';
import type { Sandbox } from './sandbox.ts';

/** Gives a project these beads, and puts the stand-in for `bd` on the sandbox's PATH. Returns the beads' file. */
export function withBeads(sandbox: Sandbox, beads: object[], project = sandbox.project): string {
  fs.chmodSync(sandbox.write('bin/bd', fs.readFileSync('test/support/bdStandIn.mjs')), 0o755);
  sandbox.write('bin/package.json', '{ "type": "module" }');
  return sandbox.write(path.join(project, '.beads/beads.json'), JSON.stringify(beads));
}
