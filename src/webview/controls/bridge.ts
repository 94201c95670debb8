declare function acquireVsCodeApi(): {
  postMessage(message: unknown): void;
  getState(): unknown;
  setState(state: unknown): void;
};

const vscode = acquireVsCodeApi();
const waiting = new Map<number, PromiseWithResolvers<unknown>>();
let calls = 0;

/** Asks the window to carry out an intent. */
export function call(name: string, args: unknown): Promise<unknown> {
  const reply = Promise.withResolvers<unknown>();
  waiting.set(++calls, reply);
  // oxlint-disable-next-line unicorn/require-post-message-target-origin -- VS Code's postMessage takes none
  vscode.postMessage({ call: calls, name, args });
  return reply.promise;
}

/** Passes on the window's messages, other than replies. */
export function listen<T extends { type: string }>(onMessage: (message: T) => void): void {
  window.addEventListener(
    'message',
    ({ data, origin }: MessageEvent<T & { call: number; result?: unknown; error?: string }>) => {
      if (origin !== window.origin) return;
      if (data.type !== 'reply') return onMessage(data);
      const reply = waiting.get(data.call);
      waiting.delete(data.call);
      if (data.error === undefined) reply?.resolve(data.result);
      else reply?.reject(new Error(data.error));
    },
  );
}

// This comes after any focus that VS Code had already sent here, and before the person can have moved it.
listen(({ type }) => type === 'pickerOpened' && document.hasFocus() && void call('focusPicker', {}));

/** Small view state that survives a reload. */
export const savedState = <T extends object>(): Partial<T> => vscode.getState() ?? {};
export const saveState = <T extends object>(change: Partial<T>): void =>
  vscode.setState({ ...savedState(), ...change });

/** Calls `reload` when the window has newer data and as time passes, but never while the page is hidden. */
export function followChanges(reload: (shownAgain: boolean) => unknown, everyMs: number): () => void {
  let visible = true;
  const renew = (): void => void (visible && reload(false));
  listen<{ type: string; visible: boolean }>((message) => {
    if (message.type === 'changed') renew();
    if (message.type === 'visibility' && (visible = message.visible)) reload(true);
  });
  setInterval(renew, everyMs);
  return renew;
}
