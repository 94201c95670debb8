import type { JSX } from 'preact';
import type { Brief } from '../../extension/protocol/overview.ts';
import { MOODS } from '../../extension/protocol/status.ts';
import { age } from '../../extension/protocol/text.ts';
import { Icon } from '../controls/Icon.tsx';

/** A state as its shape, its word and its colour, and for how long it has held. */
export function State({
  session: { mood, word, since, stale },
  now,
}: {
  session: Pick<Brief, 'mood' | 'word' | 'since' | 'stale'>;
  now: number;
}): JSX.Element {
  return (
    <span class={`state ${mood}`}>
      <Icon name={MOODS[mood]} />
      <span class="word">{word}</span>
      {since !== undefined && <span class="age">{stale ? 'stale' : age(since, now)}</span>}
    </span>
  );
}

/** The key that does something. It is drawn by a style, and so is no part of a button's name. */
export const Key = ({ name }: { name: string }): JSX.Element => <kbd aria-hidden="true" data-key={name} />;
