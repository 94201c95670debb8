import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { IconButton } from '../controls/Icon.tsx';
import { onKeys } from '../controls/keys.ts';
import { focusFace } from './navigation.ts';
import { dialog } from './state.ts';

export function closeDialog(): void {
  dialog.value = null;
  setTimeout(focusFace);
}

export function Dialog({
  title,
  keys,
  children,
}: {
  title: string;
  keys?: Parameters<typeof onKeys>[0];
  children: ComponentChildren;
}): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current!.showModal();
    element.current!.querySelector<HTMLElement>('.content :is(textarea, input, button)')?.focus();
  }, []);
  return (
    <dialog
      class="popover"
      aria-label={title}
      ref={element}
      onClose={closeDialog}
      onKeyDown={onKeys({ ...keys, Escape: closeDialog })}
    >
      <div class="line">
        <h2 class="grow ellipsis">{title}</h2>
        <IconButton icon="close" label="Close" onClick={closeDialog} />
      </div>
      <div class="content">{children}</div>
    </dialog>
  );
}
