import fs from 'node:fs';
import type { WindowContext } from '../../protocol/hub.ts';
import { strings } from '../../protocol/json.ts';
import type { Agent } from '../agents/contract.ts';
import { within } from '../base/timing.ts';
import { homeOnHost } from '../history/ssh/sshSource.ts';
import type { Places } from './places.ts';
import type { Caller } from './trust.ts';

const FIRST_CHECK_MS = 1500;

const hostsOf = ({ settings }: WindowContext): string[] =>
  strings(settings.hosts)
    .map((host) => host.trim())
    .filter(Boolean);

/**
 * Watches the history of one window's agents, here and on its hosts. A host stays under watch while any of `all`
 * windows lists it. An agent that is not installed here may still have history, and is then introduced.
 */
export async function watchFor(
  places: Places,
  { context, agents }: Caller,
  all: WindowContext[],
  introduce: (agent: Agent) => void,
): Promise<void> {
  places.keepHosts(all.flatMap(hostsOf));
  const checks: Promise<void>[] = [];
  for (const agent of [...agents.all, ...agents.absent]) {
    const { info, remoteHome, adopts } = agent;
    const [home, hosts] = [agent.home(context.env), remoteHome ? hostsOf(context) : []];
    const isHere = agents.all.includes(agent) || fs.existsSync(home);
    if (isHere || hosts.length) introduce(agent);
    for (const host of hosts) void places.watch({ agent: info.name, home: homeOnHost(remoteHome!), host }, context.env);
    if (isHere) checks.push(places.watch({ agent: info.name, home, adopts }));
  }
  await within(FIRST_CHECK_MS, Promise.all(checks), 'The first check is slow').catch(() => {});
}
