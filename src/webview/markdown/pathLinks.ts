// Agents write a file's path into a link as it is. Markdown would end it at a space, and drop some of its backslashes.
import type MarkdownIt from 'markdown-it';

/** A path with a backslash or a space, which may hold pairs of parentheses, up to the link's own closing one. */
const PATH = /^(?:[A-Za-z]:[\\/]|\.{0,2}[\\/]|~\/|[\w.-]+[\\/])(?:[^()\n"]|\([^()\n"]*\))*(?=\))/;

export function pathLinks({ helpers }: InstanceType<typeof MarkdownIt>): void {
  const parse = helpers.parseLinkDestination;
  Object.assign(helpers, {
    parseLinkDestination(text: string, start: number, end: number): ReturnType<typeof parse> {
      const [path = ''] = PATH.exec(text.slice(start, Math.min(end, start + 2000))) ?? [];
      // In a path with slashes, a backslash is Markdown's own escape.
      const asWritten = path.includes('\\')
        ? !path.includes('/') || /^[A-Za-z]:/.test(path)
        : path.trimEnd().includes(' ');
      return asWritten ? { ok: true, pos: start + path.length, str: path.trimEnd() } : parse(text, start, end);
    },
  });
}
