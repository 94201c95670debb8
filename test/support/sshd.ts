// A real sshd on loopback, with throwaway keys and a throwaway home. The sandbox's `ssh` reads only its own configuration.
import { execFileSync, spawn } from 'node:child_process';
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
      `SetEnv "HOME=${home}" PATH=${sandbox.folder('ssh/bin')}:/usr/bin:/bin`,
      '',
    ].join('\n'),
  );
  const sockets = new Set<net.Socket>();
  const relay = {
    connections: 0,
    bytes: 0,
    cutAt: Infinity,
    refusing: false,
    cut: () => sockets.forEach((socket) => socket.destroy()),
    close: () => void server.close(),
  };
  const server = net.createServer((socket) => {
    if (relay.refusing) return void socket.destroy();
    relay.connections++;
    const sshd = spawn('/usr/sbin/sshd', ['-i', '-f', config, '-E', `${folder}/log`], {
      env: sandbox.env,
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    sockets.add(socket.on('error', () => {}).on('close', () => sshd.kill()));
    socket.pipe(sshd.stdin.on('error', () => {}));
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
      'Host box stranger',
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
