export interface Reference {
  path: string;
  line?: number;
  column?: number;
}

const PATH = String.raw`(?:[A-Za-z]:[\\/]|[~.]{0,2}/)?(?:[\p{L}\p{N}_@.+-]{1,100}[\\/]){0,30}[\p{L}\p{N}_@.+-]{0,100}\.[A-Za-z][A-Za-z0-9]{0,9}`;
const LINE = String.raw`(?::|#L)([1-9]\d{0,7})(?::([1-9]\d{0,4})|-L?\d+)?`;
const HOSTS = /^[^\\/]*\.(com|org|net|io|dev|local|internal)$/;

/** `path:line` in running text. */
export const REFERENCE_IN_TEXT = new RegExp(String.raw`(?<![\p{L}\p{N}_@.+\\/:-])${PATH}${LINE}(?![\p{L}\p{N}])`, 'gu');
const WHOLE = new RegExp(`^(${PATH})(?:${LINE})?$`, 'u');
const ANY_PATH = new RegExp(`^(.+?)(?:${LINE})?$`);

function matched(pattern: RegExp, text: string): Reference | undefined {
  const [, path, line, column] = pattern.exec(text) ?? [];
  return path
    ? { path, line: line ? Number(line) : undefined, column: column ? Number(column) : undefined }
    : undefined;
}

/** Code that names a file. A bare `user.name` could be anything, so it takes a line or a folder. */
export function referenceInCode(text: string): Reference | undefined {
  const reference = matched(WHOLE, text);
  return reference && !HOSTS.test(reference.path) && (reference.line || reference.path.includes('/'))
    ? reference
    : undefined;
}

/** The target of a link that has no scheme, other than `file:`. */
export function referenceInLink(href: string): Reference | undefined {
  const reference = matched(ANY_PATH, href.replace(/^file:\/\/(?=\/)/, ''));
  return reference && !/^([a-z][\w+.-]+:|#|[\\/]{2})/i.test(reference.path) ? reference : undefined;
}
