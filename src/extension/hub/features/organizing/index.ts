// Naming sessions, putting them away, and removing them.
import { DAY_MS } from '../../../protocol/time.ts';
import type { States } from '../../runtime/states.ts';
import { checkedTitle } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { Places } from '../../sessions/places.ts';
import type { Feature } from '../feature.ts';
import { textOnly } from '../slash.ts';

const BLANK_DAYS = 30;

export function organizingFeature(list: SessionList, places: Places, states: States): Feature {
  return {
    intents: {
      rename: ({ key }, { title }) => void list.update(key, { name: checkedTitle(title) }),
      archive: ({ key }, { archived }) => void list.update(key, { archived: archived || undefined }),
      pin: ({ key }, { pinned }) => void list.update(key, { pinned: pinned || undefined }),
      setPurpose: ({ key }, { purpose }) => void list.update(key, { purpose: checkedTitle(purpose, 'purpose') }),
      async remove({ key }) {
        if (!list.get(key).host) await places.freshEvidence(list.get(key));
        list.remove(states.require(key, 'remove').entry);
      },
    },
    commands: {
      rename({ key }, prompt, clearDraft) {
        const name = checkedTitle(textOnly('rename', prompt));
        if (!name) throw new Error('Give the new title: /rename <title>');
        list.update(key, { name });
        clearDraft();
      },
    },
    // Blank tabs are kept for a while, since a window that is closed may still have one.
    start({ rowOf }) {
      for (const { key, summary, createdAt } of list.all())
        if (!summary && Date.now() - createdAt > BLANK_DAYS * DAY_MS && rowOf(key).blank) list.delete(key);
    },
  };
}
