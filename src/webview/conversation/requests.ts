import type { RequestActions } from '../calls/RequestCard.tsx';
import { focusComposer } from './composer/draft.ts';
import { markdownActions, showError, tell } from './host.ts';
import { workdir } from './state.ts';

/** Moves the focus into the first request. False if there is none. */
export function focusRequest(): boolean {
  const first =
    document.querySelector<HTMLElement>('.dock .request fieldset input') ??
    document.querySelector<HTMLElement>('.dock .request vscode-button[appearance="primary"]');
  first?.focus();
  return !!first;
}

/** For a request of this session, or of one that it links to. */
export const requestActions = (requestId: string, linkedKey?: string): RequestActions => ({
  ...markdownActions,
  showError,
  workdir: workdir.value,
  leave: focusComposer,
  openDiff: (index) => tell('openDiff', { requestId, linkedKey, index }),
});
