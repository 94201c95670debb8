import { renderBlocks } from './render.ts';

/**
 * Renders a text that grows. A block is settled once complete lines show that another has begun after a blank line,
 * and is never parsed again. The result is always what rendering the whole text at once would give.
 */
export class StreamingMarkdown {
  private settled: string[] = [];
  private settledText = '';

  /** The HTML of each block, and how many of them can no longer change. */
  render(source: string): { blocks: string[]; settled: number } {
    const text = source.replace(/\r\n?/g, '\n');
    if (!text.startsWith(this.settledText)) [this.settled, this.settledText] = [[], ''];
    const tail = text.slice(this.settledText.length);
    const lines = tail.split('\n');
    const blocks = renderBlocks(tail);
    const all = [...this.settled, ...blocks.map(({ html }) => html)];
    // The line after a block's first can still turn it into a table, which ends a list differently.
    const open = blocks.findLastIndex(
      ({ line }) => line > 0 && line < lines.length - 2 && /^[ \t]*$/.test(lines[line - 1]!),
    );
    if (open > 0) {
      this.settled = all.slice(0, this.settled.length + open);
      this.settledText += `${lines.slice(0, blocks[open]!.line).join('\n')}\n`;
    }
    return { blocks: all, settled: this.settled.length };
  }
}
