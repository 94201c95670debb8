import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { MapSession } from '../../extension/protocol/map.ts';
import { factLines } from '../../extension/protocol/status.ts';
import { baseName } from '../../extension/protocol/text.ts';
import { call } from '../controls/bridge.ts';
import { Button } from '../controls/Button.tsx';
import { Icon, IconButton } from '../controls/Icon.tsx';
import { onKeys } from '../controls/keys.ts';
import { edgesOf, topicOf } from './relations.ts';
import { agentOf, clockTime, data, fail, failure, selected, stateOf } from './state.ts';

const RELATIONS = {
  link: 'Link',
  async: 'Side work',
  spawn: 'Spawn',
  fork: 'Fork',
  handoff: 'Handoff',
  review: 'Review',
};

/** Only the key is sent, so an action from the past meets the facts of the present. */
export function act(key: string, action: string): void {
  failure.value = null;
  call('act', { key, action }).catch(fail);
}

export function Details({ session }: { session: MapSession }): JSX.Element {
  const { key, title, host, project, archived, row } = session;
  const { at, drawing } = data.value!;
  const sessions = drawing?.sessions ?? [];
  const agent = agentOf(session.agent);
  const related = edgesOf(sessions).flatMap(({ from, to, type }) =>
    sessions
      .filter((other) => (from === key && other.key === to) || (to === key && other.key === from))
      .map((other) => ({ other, words: `${RELATIONS[type]} ${from === key ? 'to' : 'from'}` })),
  );
  // Archiving takes the session, and with it the button that had the focus.
  useEffect(
    () => () =>
      void setTimeout(
        () =>
          document.hasFocus() &&
          document.activeElement === document.body &&
          document.querySelector<HTMLElement>('.session[tabindex="0"]')?.focus(),
      ),
    [],
  );
  const close = (): void => {
    selected.value = null;
    document.getElementById(`session-${key}`)?.focus({ preventScroll: true });
  };
  return (
    <aside
      class="details popover"
      aria-label="Selected session"
      aria-live="polite"
      onKeyDown={onKeys({ Escape: close })}
    >
      <div class="line">
        <Icon name={agent.icon} />
        <h2 class="grow">{title}</h2>
        <IconButton icon="close" label="Close Details" onClick={close} />
      </div>
      <p class="muted">{[agent.label, host, baseName(project), topicOf(session)].filter(Boolean).join(' · ')}</p>
      <p>
        {row
          ? (row.wait?.text ?? row.preview)
          : `${stateOf(session)} on ${clockTime(at)}. These actions apply to the session as it is now.`}
      </p>
      {row && (
        <ul class="muted">
          {factLines(row, at).map((line) => (
            <li key={line}>{line}</li>
          ))}
        </ul>
      )}
      {related.map(({ other, words }) => (
        <p key={other.key} class="line relation">
          {words}
          <button type="button" class="link-button ellipsis" onClick={() => (selected.value = other.key)}>
            {other.title}
          </button>
        </p>
      ))}
      <div class="buttons">
        <Button primary onClick={() => act(key, 'return')}>
          Return
        </Button>
        <Button onClick={() => act(key, 'openSession')}>Open</Button>
        <Button onClick={() => act(key, archived ? 'unarchive' : 'archive')}>
          {archived ? 'Unarchive' : 'Archive'}
        </Button>
        {row?.claimed && <Button onClick={() => act(key, 'linkTask')}>Link to {row.claimed}</Button>}
      </div>
    </aside>
  );
}
