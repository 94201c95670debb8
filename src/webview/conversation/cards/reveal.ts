import { effect } from '@preact/signals';
import { view } from '../state.ts';
import { bringIntoView, jump, jumpToLatest, scroller } from '../transcript/navigation.ts';
import { revealed } from './CardGroup.tsx';

const nextFrame = (): Promise<number> => new Promise(requestAnimationFrame);

/** A card that was only just made arrives a moment after the request to reveal it. */
export function revealCard(id: string): void {
  let done = false;
  const stop = effect(() => {
    const card = view.cards.value.find((each) => each.id === id);
    if (!card || done) return;
    done = true;
    void (async () => {
      await nextFrame();
      if (scroller.indexOf(id) === undefined) {
        if (card.position === null) jumpToLatest();
        else await jump(card.originMessageId ? { id: card.originMessageId } : { position: 0 });
        await nextFrame();
      }
      bringIntoView(id);
      revealed.value = id;
      await nextFrame();
      document.querySelector(`[data-card-id="${CSS.escape(id)}"]`)?.scrollIntoView({ block: 'nearest' });
    })();
  });
  setTimeout(stop, 5000);
}
