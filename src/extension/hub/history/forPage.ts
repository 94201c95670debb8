import type { Hunk, Message } from '../../protocol/message.ts';
import { cut } from '../../protocol/text.ts';

const PAGE_PROSE = 60_000;

const PAGE_DETAIL = 4000;

const PAGE_DIFF_LINES = 200;

/** A message as pages carry it: bounded in size, without image data. */
export function forPage(message: Message): Message {
  let clipped = false;
  const shorten = (text: string, max: number): string => {
    clipped ||= text.length > max;
    return cut(text, max);
  };
  const page = { ...message, text: shorten(message.text, message.kind === 'assistant' ? PAGE_PROSE : PAGE_DETAIL) };
  if (page.kind === 'user' && page.context) page.context = shorten(page.context, PAGE_DETAIL);
  if (page.images) page.images = page.images.map(({ mediaType }) => ({ mediaType }));
  if (page.kind === 'tool') {
    clipped ||= page.outputFile !== undefined;
    if (page.input) page.input = shorten(page.input, page.tool === 'plan' ? PAGE_PROSE : PAGE_DETAIL);
    if (page.output) page.output = shorten(page.output, PAGE_DETAIL);
    let room = PAGE_DIFF_LINES;
    const shortenHunk = (hunk: Hunk): Hunk[] => {
      const lines = hunk.lines.slice(0, room).map((line) => shorten(line, PAGE_DETAIL));
      clipped ||= lines.length < hunk.lines.length;
      room -= lines.length;
      return lines.length ? [{ ...hunk, lines }] : [];
    };
    if (page.edits) page.edits = page.edits.map((edit) => ({ ...edit, hunks: edit.hunks.flatMap(shortenHunk) }));
  }
  return clipped ? { ...page, clipped } : page;
}
