import type { Totals } from '../../extension/protocol/changes.ts';

export const doubtLabel = ({ files, doubtful }: Totals): string | undefined =>
  doubtful ? `${doubtful < files ? `${doubtful} ` : ''}possibly someone else's` : undefined;
