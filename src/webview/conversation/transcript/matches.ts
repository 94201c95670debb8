// Showing where a text stands in the transcript.
import { matchesIn } from '../../../extension/protocol/message.ts';
import { loadWhole } from '../messages/whole.ts';
import { messages } from '../state.ts';
import { jump, scroller, toggle } from './navigation.ts';

/** A match may run through several nodes of one message, as across bold text or code. */
export function rangesIn(root: Element, text: string): Range[] {
  const pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'giu');
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes: { node: Node; start: number }[] = [];
  let [all, lastBlock]: [string, Element | null | undefined] = ['', undefined];
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const block = node.parentElement?.closest('p, li, td, th, h1, h2, h3, h4, h5, h6, pre, div, button');
    if (block !== lastBlock) all += '\n';
    lastBlock = block;
    nodes.push({ node, start: all.length });
    all += node.nodeValue ?? '';
  }
  const ranges: Range[] = [];
  let at = 0;
  for (const { 0: found, index } of all.matchAll(pattern)) {
    const range = new Range();
    while ((nodes[at + 1]?.start ?? Infinity) <= index) at++;
    range.setStart(nodes[at]!.node, index - nodes[at]!.start);
    while ((nodes[at + 1]?.start ?? Infinity) < index + found.length) at++;
    range.setEnd(nodes[at]!.node, index + found.length - nodes[at]!.start);
    if (ranges.push(range) >= 2000) break;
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
