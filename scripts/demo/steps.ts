// The steps of test/support/models/script.ts, as functions.
const q = JSON.stringify;

export const think = (text: string): string => `@think ${q(text)}`;
/** Says this before the next step's call. */
export const tell = (text: string): string => `@tell ${q(text)}`;
export const say = (text: string): string => `@say ${q(text)}`;
export const sayAtLeisure = (text: string): string => `@slow ${q(text)}`;
export const read = (file: string): string => `@read ${file}`;
export const write = (file: string, text: string): string => `@write ${file} ${q(text)}`;
/** `from` and `to` are whole lines. */
export const edit = (file: string, from: string, to: string): string => `@edit ${file} ${q(from)} ${q(to)}`;
export const run = (command: string): string => `@run ${command}`;
export const askToRun = (command: string): string => `@ask-run ${command}`;
export const call = (tool: string, input: object = {}): string => `@tool ${tool} ${q(input)}`;
