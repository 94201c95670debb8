import { effect, signal } from '@preact/signals';
import { nanoid } from 'nanoid';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import { coalesced } from '../../../extension/protocol/async.ts';
import type { Findings } from '../../../extension/protocol/intents.ts';
import { LIMITS } from '../../../extension/protocol/limits.ts';
import { matchesIn } from '../../../extension/protocol/message.ts';
import { IconButton } from '../../controls/Icon.tsx';
import { focusOnMount, onKeys } from '../../controls/keys.ts';
import { focusComposer } from '../composer/draft.ts';
import { ask, showError } from '../host.ts';
import { goToMarker } from '../markers/navigate.ts';
import { messages, view } from '../state.ts';
import { rangesIn, showMatch } from './matches.ts';

const TYPING_MS = 150;
/** The latest messages can still change, so each later search covers this many again. */
const UNSETTLED = 50;

/** Tells this page's searches from those of other tabs. */
const PAGE = nanoid();

type Hit = { messageId: string; nth: number } | { markerId: string };

const isOpen = signal(false);
const query = signal('');
const results = signal<{ hits: Hit[]; stored: Findings; index: number } | null>(null);

export function openFind(): void {
  const selected = getSelection()?.toString().trim();
  if (selected && selected.length < 200 && !selected.includes('\n') && !document.activeElement?.closest('.find'))
    query.value = selected;
  isOpen.value = true;
  focusOnMount(document.querySelector('.find input'));
}

async function show(hit: Hit | undefined): Promise<void> {
  const marker = hit && 'markerId' in hit ? view.markers.peek().find(({ id }) => id === hit.markerId) : undefined;
  if (marker) goToMarker(marker);
  if (hit && 'messageId' in hit) await showMatch(hit.messageId, query.peek(), hit.nth);
}

const sameHit = (a: Hit, b: Hit | undefined): boolean => JSON.stringify(a) === JSON.stringify(b);

/**
 * A first look goes to a match at once, and the search after it counts them all. Later ones take in what is new. None
 * moves away from a match that is shown.
 */
async function search(text: string, firstLook: boolean): Promise<void> {
  // A search for an earlier text would cancel the one for this.
  const isStale = (): boolean => text !== query.peek() || !isOpen.peek();
  if (isStale()) return;
  const earlier = results.peek()?.stored.partial ? undefined : results.peek()?.stored;
  const from = Math.max(0, Math.min(earlier?.total ?? 0, view.extent.peek()?.total ?? Infinity) - UNSETTLED);
  const fresh = await ask('find', { query: text, from, firstLook, page: PAGE });
  if (isStale()) return;
  const found = [...(earlier?.found ?? []).filter(({ position }) => position < from), ...fresh.found];
  const holds = (words: string): boolean => words.toLowerCase().includes(text.toLowerCase());
  const markers = view.markers
    .peek()
    .filter(({ name, body = '', position }) => position !== null && holds(`${name}\n${body}`));
  const { start = 0, total = null } = view.extent.peek() ?? {};
  const unwritten = messages
    .peek()
    .filter(
      ({ id, streaming }, index) =>
        (streaming || (total !== null && start + index >= fresh.total)) && !found.some((each) => each.id === id),
    )
    .map((message) => ({ id: message.id, matches: matchesIn(message, text) }));
  const inMessages = [...found, ...unwritten].flatMap(({ id, matches }) =>
    Array.from({ length: matches }, (_, nth) => ({ messageId: id, nth })),
  );
  const hits: Hit[] = [...markers.map(({ id }) => ({ markerId: id })), ...inMessages];
  const before = results.peek();
  const shown = before?.hits[before.index];
  const kept = before?.stored.partial && shown ? hits.findLastIndex((hit) => sameHit(hit, shown)) : before?.index;
  const index = shown && kept !== -1 ? Math.min(hits.length - 1, kept!) : hits.length - 1;
  results.value = { hits, stored: { ...fresh, found, more: fresh.more || !!earlier?.more }, index };
  if (!before || (before.stored.partial && !shown)) await show(hits.at(-1));
}

function step(by: number): void {
  const current = results.value;
  if (!current?.hits.length) return;
  const index = (current.index + by + current.hits.length) % current.hits.length;
  results.value = { ...current, index };
  show(current.hits[index]).catch(showError);
}

function close(): void {
  isOpen.value = false;
  focusComposer();
}

function FindBar(): JSX.Element {
  const text = query.value;
  useEffect(() => {
    results.value = null;
    if (!text || text.length > LIMITS.findCharacters) return undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const again = coalesced(() => search(text, !results.peek()).catch(showError));
    void again();
    const stopFollowing = effect(() => {
      void [messages.value, view.extent.value];
      timer ??= setTimeout(() => {
        timer = undefined;
        void again();
      }, TYPING_MS);
    });
    const transcript = document.querySelector('.transcript')!;
    const paint = (): void => void CSS.highlights.set('find', new Highlight(...rangesIn(transcript, text)));
    const observer = new MutationObserver(paint);
    observer.observe(transcript, { childList: true, subtree: true, characterData: true });
    paint();
    return () => {
      stopFollowing();
      clearTimeout(timer);
      observer.disconnect();
      CSS.highlights.clear();
    };
  }, [text]);
  const found = results.value;
  const tally = found?.hits.length
    ? `${found.index + 1} of ${found.hits.length}${found.stored.more || found.stored.partial ? '+' : ''}`
    : found && !found.stored.partial
      ? 'No results'
      : text.length > LIMITS.findCharacters
        ? 'Too long'
        : text && 'Searching…';
  return (
    <div
      class="find popover line"
      role="search"
      onKeyDown={onKeys({ Escape: close, F3: () => step(1), 'Shift+F3': () => step(-1) })}
    >
      <input
        class="field"
        ref={focusOnMount}
        aria-label="Find in conversation"
        placeholder="Find"
        value={text}
        onInput={(event) => (query.value = event.currentTarget.value)}
        onKeyDown={onKeys({ Enter: () => step(1), 'Shift+Enter': () => step(-1) })}
      />
      <span class="tally" role="status">
        {tally}
      </span>
      <IconButton icon="arrow-up" label="Previous match" hint="Shift+Enter" onClick={() => step(-1)} />
      <IconButton icon="arrow-down" label="Next match" hint="Enter" onClick={() => step(1)} />
      <IconButton icon="close" label="Close find" hint="Escape" onClick={close} />
    </div>
  );
}

/** Searches the whole conversation, loaded or not. */
export const Find = (): JSX.Element | null => (isOpen.value ? <FindBar /> : null);
