import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { Client, type ClientOptions } from './client.ts';
import { Sandbox } from './sandbox.ts';

export const AGENTS = ['claude', 'codex'] as const;

/** Gives each test of a suite a sandbox of its own, and fails it if the hub logged a fault. */
export function useSandbox() {
  const clients: Client[] = [];
  const fixture = {
    sandbox: undefined as unknown as Sandbox,
    async connect(options?: ClientOptions) {
      clients.push(await Client.connect(fixture.sandbox, options));
      return clients.at(-1)!;
    },
    inProject: (name: string) => path.join(fixture.sandbox.project, name),
    /** For a test that makes the hub fail on purpose. */
    expectsFaults: false,
  };
  beforeEach(async () => {
    fixture.sandbox = await Sandbox.create();
    fixture.expectsFaults = false;
  });
  afterEach(function () {
    const file = path.join(fixture.sandbox.root, 'storage/hub.log');
    const faults = (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '')
      .split('\n')
      .filter((line) => line && !/Z (Started|Stopped)/.test(line));
    for (const client of clients.splice(0)) client.link.close();
    fixture.sandbox.dispose();
    try {
      if (!fixture.expectsFaults) assert.deepEqual(faults, [], `the hub's log after "${this.currentTest?.title}"`);
    } catch (error) {
      // Throwing here would leave the suite's other tests unrun.
      (this.test as unknown as { error(cause: unknown): void }).error(error);
    }
  });
  return fixture;
}

/** The settings that offer the tests' own small ACP agent under `name`. */
export const withMinimalAgent = (name: string, ...args: string[]) => ({
  acpAgents: { [name]: { command: 'node', args: [path.resolve('test/support/minimalAgent.mjs'), ...args] } },
});
