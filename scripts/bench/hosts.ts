// A host behind a real sshd, with a delay on every round trip.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../test/support/client.ts';
import type { Sandbox } from '../../test/support/sandbox.ts';
import { startSshd } from '../../test/support/sshd.ts';
import { type History, RARE_WORD } from './generate.ts';
import { connect, when } from './hub.ts';
import { bound, compare, median, p95, repeated, statFields, timed } from './measure.ts';

const DELAY_MS = 50;
const IDLE_MS = 30_000;

/** The CPU time of the host's sshd and shells, with that of all that they have run. */
function hostCpuMs(): number {
  const isHost = (pid: string): boolean => /^(sshd.*|sh\0)$/s.test(fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
  return fs
    .readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid) && fs.existsSync(`/proc/${pid}`) && isHost(pid))
    .flatMap((pid) => statFields(Number(pid)).slice(11, 15))
    .reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
}

/** Returns what sets the state of a session, by rewriting a real process's record as Claude Code does. */
function liveSession(sandbox: Sandbox, id: string): (status: string) => void {
  const { pid = 0 } = spawn('sleep', ['3600'], { env: sandbox.env });
  const record = {
    pid,
    sessionId: id.split(':')[1],
    procStart: statFields(pid)[19],
    kind: 'interactive',
    entrypoint: 'cli',
  };
  return (status) =>
    sandbox.write(
      `home/.claude/sessions/${pid}.json`,
      JSON.stringify({ ...record, status, statusUpdatedAt: Date.now() }),
    );
}

export async function measureHosts(sandbox: Sandbox, { ids }: History): Promise<void> {
  const relay = await startSshd(sandbox, sandbox.home);
  relay.delayMs = DELAY_MS;
  const env = { ...sandbox.env, CLAUDE_CONFIG_DIR: sandbox.folder('here'), CODEX_HOME: sandbox.folder('here') };
  const start = (hosts: string[]): Promise<Client> =>
    connect(sandbox, { env, storage: 'with hosts', settings: { hosts } });
  const began = performance.now();
  let client = await start(['box']);
  await when(() => client.rows.size);
  bound('First rows of a host', performance.now() - began, 'ms', 3000);
  await when(() => client.rows.size >= ids.length, 50);
  bound('All of them, once', performance.now() - began, 'ms');

  const pages = async (): Promise<number> => {
    const keys = await Promise.all(ids.slice(0, 20).map(async (id) => (await client.row(`${id}@box`)).key));
    for (const key of keys) await client.hub.messages(key, { count: 0 });
    return p95(await repeated(keys.length, (index) => timed(() => client.hub.messages(keys[index]!, { count: 50 }))));
  };
  const alone = await pages();
  compare('A page from it, p95', alone, 'a round trip', DELAY_MS, 3);
  await client.hub.searchHost('box', RARE_WORD);
  bound(
    'Search it for a rare word',
    median(await repeated(3, () => timed(() => client.hub.searchHost('box', RARE_WORD)))),
    'ms',
    4000,
  );

  const id = ids.find((each) => each.startsWith('claude'))!;
  const [set, { key }] = [liveSession(sandbox, id), await client.row(`${id}@box`)];
  const waits = (times: number): Promise<number[]> =>
    repeated(times, async (index) => {
      set('busy');
      await when(() => client.rows.get(key)!.activity.value === 'active');
      await sleep((index * 370) % 1000);
      set('waiting');
      return timed(() => when(() => client.rows.get(key)!.wait?.reason === 'approval'));
    });
  bound('A wait there, to Needs You, p95', p95(await waits(10)), 'ms', 2000);
  const before = hostCpuMs();
  await sleep(IDLE_MS);
  bound("The host's idle CPU, of one core", ((hostCpuMs() - before) / IDLE_MS) * 100, '%', 1);
  await client.stopHub();

  // The other nine have no sessions, since they would all run on these same cores.
  const ssh = path.join(sandbox.root, 'bin/ssh');
  const others = `case "$*" in *box-hung*) exec sleep 3600;; *box-*) HOME=${sandbox.folder('empty')} CLAUDE_CONFIG_DIR= CODEX_HOME= exec sh;; esac\n`;
  fs.writeFileSync(
    ssh,
    fs.readFileSync(ssh, 'utf8').replace('\n', () => `\n${others}`),
  );
  client = await start(['box-hung', ...Array.from({ length: 8 }, (_, index) => `box-${index}`), 'box']);
  await when(() => client.coverage.every(({ host, listedAt, pending }) => host !== 'box' || (listedAt && !pending)));
  compare('A page, beside nine more hosts of which one hangs', await pages(), 'alone', alone, 1.5);
  bound('A wait then, p95', p95(await waits(5)), 'ms', 2000);
  await client.stopHub();
  relay.close();
}
