// A real sshd on loopback, with throwaway keys and a throwaway home. The sandbox's `ssh` reads only its own configuration.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net, { type AddressInfo } from 'node:net';
import os from 'node:os';
import path from 'node:path';
import type { Sandbox } from './sandbox.ts';

/** Connections pass through a relay, which counts their bytes and can cut them. */
export async function startSshd(sandbox: Sandbox, home: string) {
  const folder = sandbox.folder('ssh');
  for (const name of ['host', 'user', 'other'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', path.join(folder, name)], {
      env: sandbox.env,
    });
  if (process.getuid?.() === 0) fs.mkdirSync('/run/sshd', { recursive: true });
  const config = sandbox.write(
    'ssh/sshd_config',
    [
      `HostKey ${folder}/host`,
      `AuthorizedKeysFile ${folder}/user.pub`,
      'StrictModes no',
      'UsePAM no',
      'PermitUserRC no',
      'PasswordAuthentication no',
      'KbdInteractiveAuthentication no',
      `SetEnv "HOME=${home}" TMUX_TMPDIR=${folder} PATH=${sandbox.folder('ssh/bin')}:/usr/bin:/bin`,
      '',
    ].join('\n'),
  );
  const sockets = new Set<net.Socket>();
  const relay = {
    connections: 0,
    bytes: 0,
    cutAt: Infinity,
    refusing: false,
    /** Added to each round trip. */
    delayMs: 0,
    /** The host's own tmux. */
    tmux: (...args: string[]) =>
      execFileSync('tmux', args, { env: { ...sandbox.env, TMUX_TMPDIR: folder }, encoding: 'utf8', stdio: 'pipe' }),
    cut: () => sockets.forEach((socket) => socket.destroy()),
    close() {
      server.close();
      spawnSync('tmux', ['kill-server'], { env: { ...sandbox.env, TMUX_TMPDIR: folder } });
    },
  };
  const server = net.createServer((socket) => {
    if (relay.refusing) return void socket.destroy();
    relay.connections++;
    const sshd = spawn('/usr/sbin/sshd', ['-i', '-f', config, '-E', `${folder}/log`], {
      env: sandbox.env,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    sockets.add(socket.on('error', () => {}).on('close', () => sshd.kill()));
    sshd.stdin.on('error', () => {});
    socket
      .setNoDelay()
      .on('data', (chunk) =>
        relay.delayMs ? setTimeout(() => sshd.stdin.write(chunk), relay.delayMs) : sshd.stdin.write(chunk),
      );
    sshd.stdout.on('data', (chunk: Buffer) => (relay.bytes += chunk.length) > relay.cutAt && relay.cut()).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  sandbox.write('ssh/known_hosts', `box ${fs.readFileSync(`${folder}/host.pub`, 'utf8')}`);
  const client = sandbox.write(
    'ssh/config',
    [
      'Host stranger',
      'HostKeyAlias stranger',
      'Host locked',
      `IdentityFile ${folder}/other`,
      'Host box box-* stranger',
      `IdentityFile ${folder}/user`,
      'Host *',
      'HostName 127.0.0.1',
      `Port ${(server.address() as AddressInfo).port}`,
      `User ${os.userInfo().username}`,
      'HostKeyAlias box',
      'IdentitiesOnly yes',
      // Settings that people have, and that Muster's connection must not follow.
      'LogLevel QUIET',
      'StdinNull yes',
      'ControlMaster auto',
      `ControlPath ${folder}/shared-%n`,
      'IdentityAgent none',
      `UserKnownHostsFile ${folder}/known_hosts`,
      'GlobalKnownHostsFile /dev/null',
      '',
    ].join('\n'),
  );
  fs.chmodSync(sandbox.write('bin/ssh', `#!/bin/sh\nexec /usr/bin/ssh -F ${client} "$@"\n`), 0o755);
  return relay;
}

/** A host whose agents have the sandbox's settings and folders, and which the sandbox's own hub does not look into. */
export async function startServer(sandbox: Sandbox) {
  const home = sandbox.folder("far 'away'");
  const exports = Object.entries(sandbox.env).map(([name, value]) => `export ${name}='${value}'\n`);
  sandbox.write(path.join(home, '.bash_profile'), exports.join(''));
  for (const name of ['.claude', '.codex']) fs.symlinkSync(path.join(sandbox.home, name), path.join(home, name));
  const here = { CLAUDE_CONFIG_DIR: sandbox.folder('here/claude'), CODEX_HOME: sandbox.folder('here/codex') };
  return { relay: await startSshd(sandbox, home), env: { ...sandbox.env, ...here } };
}
