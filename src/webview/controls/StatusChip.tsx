import type { JSX } from 'preact';
import type { SessionRow } from '../../extension/protocol/session.ts';
import { type Status, statusLabel, statusOf } from '../../extension/protocol/status.ts';
import { Icon } from './Icon.tsx';

export const STATUS_ICONS: Record<Status, string> = {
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

/** Without a session, it reads as unavailable. */
export function StatusChip({ session }: { session: SessionRow | undefined }): JSX.Element {
  const status = session && !session.blank ? statusOf(session) : session ? 'stopped' : 'unavailable';
  const label =
    session?.blank || (session && !session.id && status === 'stopped')
      ? 'Not started'
      : session
        ? statusLabel(session)
        : 'Unavailable';
  return (
    <span class={`status status-${status}`} title={session?.activity.note ?? session?.process.note}>
      <Icon name={STATUS_ICONS[status]} spin={STATUS_ICONS[status] === 'loading'} />
      {label}
    </span>
  );
}
