/** A bullet, a number or a box at the start of a line. */
const MARKER = /^\s*(?:(?:[-*+•–]|\d{1,3}[.)])\s+(?:\[([ xX])\]\s+)?|\[([ xX])\]\s+)/;

const indentOf = (line: string): number => line.search(/\S/);

/**
 * The tasks in a pasted list. Each line is one, with the lines that are indented under it. One that is ticked off is left
 * out, and so is a heading, or a line that ends in a colon and leads into a list.
 */
export function tasksIn(text: string): string[] {
  const lines = text.split(/\r\n?|\n/).filter((line) => line.trim() && !/^\s*(#{1,6}\s|[-=*_]{3,}\s*$)/.test(line));
  const outermost = Math.min(...lines.map(indentOf));
  const isOuter = (line = ''): boolean => indentOf(line) <= outermost + 1;
  const tasks: { lines: string[]; done: boolean }[] = [];
  for (const [index, line] of lines.entries()) {
    const [marker, box = '', bareBox = ''] = MARKER.exec(line) ?? [];
    const next = lines[index + 1] ?? '';
    if (!marker && isOuter(line) && line.trim().endsWith(':') && isOuter(next) && MARKER.test(next)) continue;
    if (!isOuter(line) && tasks.length) tasks.at(-1)!.lines.push(line.trim());
    else tasks.push({ lines: [line.slice(marker?.length).trim()], done: /x/i.test(box + bareBox) });
  }
  return tasks.filter(({ done }) => !done).map((task) => task.lines.join('\n'));
}
