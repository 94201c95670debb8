import { type MessageConnection, ResponseError } from 'vscode-jsonrpc';
import { messageOf } from './text.ts';

type Method = (...args: never[]) => unknown;

/** The methods of `T` as the other side calls them. */
export type Remote<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => Promise<Awaited<R>> : never;
};
/** The methods of `T` as this side implements them. */
export type Local<T> = {
  [K in keyof T]: T[K] extends (...args: infer A) => infer R ? (...args: A) => R | Promise<R> : never;
};

// Arguments cross as an object, because a JSON array would turn an omitted argument into null.
const pack = (args: unknown[]): object => ({ ...args, length: args.length });

export function proxy<T>(send: (method: string, params: object) => Promise<unknown>): T {
  const call =
    (method: string) =>
    async (...args: unknown[]) =>
      send(method, pack(args));
  return new Proxy(
    {},
    { get: (_, method) => (typeof method === 'string' && method !== 'then' ? call(method) : undefined) },
  ) as T;
}

export const remote = <T>(connection: MessageConnection): Remote<T> =>
  proxy((method, params) => connection.sendRequest(method, params));

/** One-way calls, for which a peer that has gone is no error. */
export const notifier = <T>(
  connection: MessageConnection,
): { [K in keyof T]: T[K] extends (...args: infer A) => unknown ? (...args: A) => void : never } =>
  proxy(async (method, params) => {
    try {
      await connection.sendNotification(method, params);
    } catch {}
  });

/** Answers calls with whichever methods `current` gives at that moment. */
export function serve(connection: MessageConnection, current: () => object, onError: (error: unknown) => void): void {
  const call = async (name: string, params: unknown): Promise<unknown> => {
    const methods = current() as Record<string, Method>;
    if (!Object.hasOwn(methods, name)) throw new Error(`Unknown method ${name}`);
    return methods[name]?.(...(Array.from(params as ArrayLike<unknown>) as never[]));
  };
  connection.onRequest((name, params) =>
    call(name, params).catch((error: unknown) => {
      throw new ResponseError(1, messageOf(error));
    }),
  );
  connection.onNotification((name, params) => void call(name, params).catch(onError));
}
