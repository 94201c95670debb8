import type { Cost } from '../../extension/protocol/usage.ts';

export const ESTIMATE = 'An estimate at list prices. A plan is not billed this way.';

export const unpricedNote = ({ unpriced }: Cost): string | undefined =>
  unpriced && `No price is known for ${new Intl.ListFormat('en-GB').format(unpriced)}.`;
