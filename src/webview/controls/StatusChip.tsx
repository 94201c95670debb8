import type { JSX } from 'preact';
import type { SessionRow } from '../../extension/protocol/session.ts';
import { type Status, statusLabel, statusOf } from '../../extension/protocol/status.ts';
import { Icon } from './Icon.tsx';

const STATUS_ICONS: Record<Status, string> = {
  approval: 'bell-dot',
  error: 'error',
  active: 'loading',
  launching: 'loading',
  idle: 'circle-filled',
  running: 'color-mode',
  stopped: 'circle-outline',
  unavailable: 'circle-slash',
  unknown: 'question',
};

/** `still` is for where there are many, whose spinning would keep the page painting while the person types. */
export function StatusIcon({ status, still }: { status: Status; still?: boolean }): JSX.Element {
  const busy = STATUS_ICONS[status] === 'loading';
  return <Icon name={busy && still ? 'pulse' : STATUS_ICONS[status]} spin={busy && !still} />;
}

/** Without a session, it reads as unavailable. `brief` leaves out the time of a reset. */
export function StatusChip({
  session,
  still,
  brief,
  atRest,
}: {
  session: SessionRow | undefined;
  still?: boolean;
  brief?: boolean;
  /** A better word than "Idle" or "Stopped". */
  atRest?: string;
}): JSX.Element {
  const status = session && !session.blank ? statusOf(session) : session ? 'stopped' : 'unavailable';
  const label =
    session?.blank || (session && !session.id && !session.startsLater && status === 'stopped')
      ? 'Not started'
      : session
        ? statusLabel(session)
        : 'Unavailable';
  return (
    <span class={`status status-${status}`} title={session?.activity.note ?? session?.process.note}>
      <StatusIcon status={status} still={still} />
      <span class="ellipsis">
        {(label === 'Idle' || label === 'Stopped') && atRest ? atRest : brief ? label.replace(/,.*/, '') : label}
      </span>
    </span>
  );
}
