import type { JSX } from 'preact';

export function Icon({ name, spin }: { name: string; spin?: boolean }): JSX.Element {
  return <i class={`codicon codicon-${name}${spin ? ' spin' : ''}`} aria-hidden="true" />;
}

interface IconButtonProps {
  icon: string;
  label: string;
  /** The key that does the same. */
  hint?: string;
  pressed?: boolean;
  disabled?: boolean;
  /** A double click counts as one. */
  once?: boolean;
  onClick(): void;
}

export function IconButton({ icon, label, hint, pressed, disabled, once, onClick }: IconButtonProps): JSX.Element {
  return (
    <button
      type="button"
      class="icon-button"
      aria-label={label}
      title={hint ? `${label} (${hint})` : label}
      aria-pressed={pressed}
      disabled={disabled}
      onClick={({ detail }) => (once && detail > 1) || onClick()}
    >
      <Icon name={icon} />
    </button>
  );
}
