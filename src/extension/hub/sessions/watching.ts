import type { WindowContext } from '../../protocol/hub.ts';
import { strings } from '../../protocol/json.ts';
import { within } from '../base/timing.ts';
import { homeOnHost } from '../history/ssh/sshSource.ts';
import type { Places } from './places.ts';
import type { Caller } from './trust.ts';

const FIRST_CHECK_MS = 1500;

const hostsOf = ({ settings }: WindowContext): string[] =>
  strings(settings.hosts)
    .map((host) => host.trim())
    .filter(Boolean);

/** Watches the folders and hosts of one window. A host stays under watch while any of `all` windows lists it. */
export async function watchFor(places: Places, { context, agents }: Caller, all: WindowContext[]): Promise<void> {
  places.keepHosts(all.flatMap(hostsOf));
  for (const { info, remoteHome } of agents.all)
    for (const host of remoteHome ? hostsOf(context) : [])
      void places.watch({ agent: info.name, home: homeOnHost(remoteHome!), host }, context.env);
  const checks = agents.all.map((agent) => places.watch({ agent: agent.info.name, home: agent.home(context.env) }));
  await within(FIRST_CHECK_MS, Promise.all(checks), 'The first check is slow').catch(() => {});
}
