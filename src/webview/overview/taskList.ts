/** A bullet, a number or a box at the start of a line. */
const MARKER = /^\s*(?:(?:[-*+•–]|\d{1,3}[.)])(?:\s+|$)(?:\[([ xX])\](?:\s+|$))?|\[([ xX])\](?:\s+|$))/;

const indentOf = (line: string): number => line.replaceAll('\t', '    ').search(/\S/);

/**
 * The tasks in a pasted list. Each line is one, with the lines that are indented under it. One that is ticked off is left
 * out, and so is a heading, a line that ends in a colon and leads into a list, and a greeting before or after a list.
 */
export function tasksIn(text: string): string[] {
  const lines = text.split(/\r\n?|\n/).filter((line) => line.trim() && !/^\s*(#{1,6}\s|[-=*_]{3,}\s*$)/.test(line));
  const tasks: { lines: string[]; indent: number; marked: boolean; done: boolean }[] = [];
  for (const [index, line] of lines.entries()) {
    const [[marker, box = '', bareBox = ''] = [], indent, last] = [
      MARKER.exec(line) ?? undefined,
      indentOf(line),
      tasks.at(-1),
    ];
    const next = lines[index + 1] ?? '';
    if (last && indent > last.indent + 1) last.lines.push(line.trim());
    else if (marker || !line.trim().endsWith(':') || indentOf(next) > indent + 1 || !MARKER.test(next))
      tasks.push({
        lines: [line.slice(marker?.length).trim()],
        indent,
        marked: !!marker,
        done: /x/i.test(box + bareBox),
      });
  }
  const between = tasks.slice(Number(!tasks[0]?.marked), tasks.at(-1)?.marked ? undefined : -1);
  return (between.length > 1 && between.every(({ marked }) => marked) ? between : tasks)
    .map((task) => (task.done ? '' : task.lines.join('\n').trim()))
    .filter(Boolean);
}
