import type { Brief } from '../../extension/protocol/overview.ts';
import { baseName } from '../../extension/protocol/text.ts';

export const fullTime = (at: number): string =>
  new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** "claude-opus-5-6" is "opus-5-6", beside the agent's own icon. */
export const shortModel = ({ agent, model = '' }: Brief): string =>
  baseName(model)
    .replace(`${agent}-`, '')
    .replace(/-\d{8}$/, '');

export const classes = (...names: unknown[]): string => names.filter(Boolean).join(' ');
