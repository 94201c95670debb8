// Showing where a text stands in the transcript.
import { matchesIn } from '../../../extension/protocol/message.ts';
import { loadWhole } from '../messages/whole.ts';
import { messages } from '../state.ts';
import { jump, scroller, toggle } from './navigation.ts';

export function rangesIn(root: Element, text: string): Range[] {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'giu');
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const ranges: Range[] = [];
  for (let node = walker.nextNode(); node && ranges.length < 2000; node = walker.nextNode()) {
    for (const { 0: found, index } of (node.nodeValue ?? '').matchAll(pattern)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + found.length);
      ranges.push(range);
    }
  }
  return ranges;
}

/** Opens a message at one match of a text. False if the conversation no longer has the message. */
export async function showMatch(id: string, text: string, nth: number): Promise<boolean> {
  if (!(await jump({ id }))) return false;
  toggle([[id, true]], false);
  const message = messages.peek().find((each) => each.id === id);
  if (message?.clipped && matchesIn(message, text) <= nth) await loadWhole(id);
  await new Promise(requestAnimationFrame);
  // The match may lie deep in a tall message, or in a box that scrolls.
  const row = scroller.elementOf(id);
  const ranges = row ? rangesIn(row, text) : [];
  // A match may lie in Markdown's own marks, which do not show.
  const range = ranges[nth] ?? ranges.at(-1);
  if (!row || !range) return true;
  CSS.highlights.set('found', Object.assign(new Highlight(range), { priority: 1 }));
  const box = range.startContainer.parentElement?.closest('.scrolls');
  if (box) box.scrollTop += range.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 2;
  const depth = range.getBoundingClientRect().top - row.getBoundingClientRect().top;
  if (depth > scroller.height * 0.7) scroller.holdAt({ id, messageId: id, offset: depth - scroller.height / 2 });
  return true;
}
