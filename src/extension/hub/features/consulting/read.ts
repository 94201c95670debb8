import * as z from 'zod';
import type { PlacedMarker } from '../../../protocol/markers.ts';
import { folded, oneLine } from '../../../protocol/text.ts';
import { QUOTE_NOTICE } from '../../agents/contract.ts';
import type { Mask } from '../../base/secrets/methods.ts';
import type { ConversationHistory } from '../../runtime/history.ts';
import type { Calling } from '../../runtime/tools/calling.ts';
import { defineTool, type Tool } from '../../runtime/tools/host.ts';
import type { Turns } from '../../runtime/turns.ts';
import { type Entry, idOf, titleOf } from '../../sessions/entry.ts';
import type { SessionList } from '../../sessions/list.ts';
import type { IsTaskOf } from '../delegation/index.ts';
import type { Markers } from '../markers/index.ts';
import type { Grants } from './grants.ts';
import { cursorIn, readPage } from './pages.ts';
import { isWithin, type Stretch, stretchOf, WHOLE } from './stretches.ts';

const VANISHED = 'The marker that bounds what you may read has been deleted, or its message is gone. Ask the user.';

export interface ReadNeeds {
  list: SessionList;
  history: ConversationHistory;
  turns: Turns;
  markers: Markers;
  mask: Mask;
  isTaskOf: IsTaskOf;
  grants: Grants;
}

/** By its id, or else the latest of that name. */
const findMarker = (markers: PlacedMarker[], name: string): PlacedMarker | undefined =>
  markers.find(({ id }) => id === name.trim()) ?? markers.findLast((each) => folded(each.name) === folded(name.trim()));

function markerNamed(markers: PlacedMarker[], name: string): PlacedMarker {
  const marker = findMarker(markers, name);
  if (!marker) throw new Error(`What you may read of that session has no marker "${oneLine(name, 100)}".`);
  if (!stretchOf(marker, 'after')) throw new Error("That marker's message is no longer in the conversation.");
  return marker;
}

async function askToRead(
  { grants, turns, markers }: ReadNeeds,
  { entry, approve }: Calling,
  target: Entry,
  sinceMarker: string | undefined,
): Promise<void> {
  // The person is asked even if there is no such marker, or else the agent could try names.
  const marker = sinceMarker ? findMarker(await markers.of(target.key), sinceMarker) : undefined;
  const what = marker ? `What follows the marker "${marker.name}" in` : 'All of';
  const text = `${what} "${titleOf(target)}", in ${target.workdir}${target.host ? ` on ${target.host}` : ''}`;
  await approve(
    'Let it read another session?',
    { tool: 'other', name: 'Read', text, input: text },
    { reason: 'It gets the prompts, replies and markers, and a line for each tool call, until this turn ends.' },
  );
  grants.add(entry.key, target, { markerId: marker?.id, span: marker && 'after', turnId: turns.last(entry.key)?.id });
}

export const readTool = (needs: ReadNeeds): Tool =>
  defineTool({
    name: 'read_session',
    description: "Reads another session's conversation, a page at a time.",
    input: {
      id: z.string(),
      sinceMarker: z.string().optional().describe('Only what follows this marker, by name'),
      cursor: z.string().optional(),
    },
    annotates: true,
    async run(calling, { id, sinceMarker, cursor }) {
      const { list, markers, grants, isTaskOf } = needs;
      const { entry } = calling;
      const [named, [position, offset]] = [list.named(id), cursorIn(cursor)];
      const isOwn = isTaskOf(named, entry);
      if (!isOwn && !grants.of(entry.key, named).length) await askToRead(needs, calling, named, sinceMarker);
      // While the person was asked, that tab may have been cleared for another conversation.
      const target = named.nativeId ? list.named(idOf(named)) : named;
      if (target.missing) throw new Error('The agent has deleted that transcript.');
      const [all, granted] = [await markers.of(target.key), grants.of(entry.key, target)];
      const isWhole = isOwn || granted.some(({ span }) => !span);
      const bounds = all.filter((marker) => granted.some(({ markerId }) => markerId === marker.id));
      const stretches = isWhole
        ? [WHOLE]
        : granted.flatMap(({ markerId, span }): Stretch[] => {
            const stretch = stretchOf(
              bounds.find((marker) => marker.id === markerId),
              span!,
            );
            return stretch ? [stretch] : [];
          });
      if (!stretches.length) throw new Error(VANISHED);
      const shared = all.filter((marker) => isWhole || bounds.includes(marker) || isWithin(stretches, marker.position));
      const [since = 0] = sinceMarker ? stretchOf(markerNamed(shared, sinceMarker), 'after')! : [];
      const { text, next } = await readPage(
        needs,
        target.key,
        stretches,
        all,
        since > position ? [since, 0] : [position, offset],
      );
      return [
        QUOTE_NOTICE,
        isWhole ? [] : 'The user shares only this part of it.',
        !isWhole && stretches.length < granted.length ? VANISHED : [],
        text,
        next ? `There is more, from the cursor "${next}".` : 'That is all.',
      ]
        .flat()
        .join('\n');
    },
  });
