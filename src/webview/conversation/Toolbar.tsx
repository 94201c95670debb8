import { computed } from '@preact/signals';
import type { JSX } from 'preact';
import { baseName } from '../../extension/protocol/text.ts';
import { Icon, IconButton } from '../controls/Icon.tsx';
import { MOD } from '../controls/keys.ts';
import { StatusChip } from '../controls/StatusChip.tsx';
import { tell } from './host.ts';
import { MarkerTools } from './markers/MarkerList.tsx';
import { agent, messages, view } from './state.ts';
import { openFind } from './transcript/Find.tsx';
import { SessionCost } from './usage/Cost.tsx';

/** Text that is arriving shows that the agent is at work, and would have to wait for a spinner's frames. */
const writing = computed(() => messages.value.at(-1)?.kind === 'assistant' && !!messages.value.at(-1)?.streaming);

export function Toolbar(): JSX.Element {
  const session = view.session.value;
  return (
    <header class="toolbar line">
      <h1 class="hidden-label">{session.title}</h1>
      <Icon name={agent.value.icon} />
      <span class="ellipsis muted where" title={`${agent.value.label} in ${session.workdir}`}>
        {[
          agent.value.label,
          session.host,
          ...(view.worktree.value ? [baseName(session.project)] : [baseName(session.workdir), session.branch]),
          session.task?.id ?? session.purpose,
        ]
          .filter(Boolean)
          .join(' · ')}
      </span>
      <span role="status" class="line">
        <StatusChip session={session} still={writing.value} />
      </span>
      {session.claimed && (
        <button
          type="button"
          class="link-button"
          title="This session claimed the task"
          onClick={() => tell('run', { action: 'linkTask' })}
        >
          Link to {session.claimed}
        </button>
      )}
      <span class="grow" />
      <SessionCost of={session.key} />
      <MarkerTools />
      <span class="tools">
        <IconButton icon="search" label="Find" hint={`${MOD}+F`} onClick={openFind} />
        <IconButton
          icon="ellipsis"
          label="Session Actions…"
          onClick={() => tell('run', { action: 'sessionActions' })}
        />
      </span>
    </header>
  );
}
