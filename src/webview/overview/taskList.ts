/** A bullet, a number or a box at the start of a line. */
const MARKER = /^\s*(?:(?:[-*+•–]|\d{1,3}[.)])\s+(?:\[([ xX])\]\s+)?|\[([ xX])\]\s+)/;

const indentOf = (line: string): number => line.search(/\S/);

/**
 * The tasks in a pasted list. Each line is one, unless the list has markers: then each outermost marker begins a task,
 * whatever follows belongs to it, and one that is ticked off is left out. Headings are no tasks.
 */
export function tasksIn(text: string): string[] {
  const lines = text.split(/\r\n?|\n/).filter((line) => line.trim() && !/^\s*(#{1,6}\s|[-=*_]{3,}\s*$)/.test(line));
  const marked = lines.filter((line) => MARKER.test(line));
  const outermost = Math.min(...lines.map(indentOf));
  const isList = marked.some((line) => indentOf(line) <= outermost + 1);
  const tasks: { lines: string[]; done: boolean }[] = [];
  for (const line of lines) {
    const [marker, box = '', bareBox = ''] = MARKER.exec(line) ?? [];
    const begins = indentOf(line) <= outermost + 1 && (!isList || marker !== undefined);
    if (begins) tasks.push({ lines: [line.slice(marker?.length).trim()], done: /x/i.test(box + bareBox) });
    else if (tasks.length) tasks.at(-1)!.lines.push(line.trim());
    // What comes before the first marker introduces the list if it ends in a colon, and is otherwise a task.
    else if (!line.trim().endsWith(':')) tasks.push({ lines: [line.trim()], done: false });
  }
  return tasks.filter(({ done }) => !done).map((task) => task.lines.join('\n'));
}
