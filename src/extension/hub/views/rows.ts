import { defined } from '../../protocol/json.ts';
import { kindOf } from '../../protocol/markers.ts';
import type { PendingRequest } from '../../protocol/requests.ts';
import type { SessionRow } from '../../protocol/session.ts';
import { reviewState } from '../features/review/findings.ts';
import { Table } from '../base/database.ts';
import type { Tasks } from '../features/tasks/tasks.ts';
import type { Conversations, ConversationServices } from '../runtime/conversations.ts';
import { type Entry, idOf, ownerOf, titleOf } from '../sessions/entry.ts';
import { type Facts, factsOf, isScripted, type Observations, subagentFacts } from '../sessions/facts.ts';
import { openQuestions } from '../runtime/openQuestions.ts';

/** A session as windows see it, put together from the stored entry and all that is live. */
export class Rows {
  overlaps = new Map<string, SessionRow['overlaps']>();
  private readonly watchingSince: number;

  constructor(
    private readonly services: ConversationServices,
    private readonly conversations: Conversations,
    private readonly tasks: Tasks,
  ) {
    const { db, list, changes, records } = services;
    const state = new Table<number>(db, 'state');
    this.watchingSince = state.get('first run') ?? Date.now();
    if (!state.get('first run')) state.set('first run', this.watchingSince);
    changes.on('records', (owner) => list.owned(owner).forEach(({ key }) => changes.emit('session', key)));
    changes.on('thread', (_, owners) =>
      owners.flatMap((owner) => list.owned(owner)).forEach(({ key }) => changes.emit('session', key)),
    );
    changes.on('session', (key) => {
      const entry = list.find(key);
      for (const child of entry && !entry.summary?.parentId ? list.children(entry) : [])
        if (child.summary?.turn === 'open') changes.emit('session', child.key);
    });
    // A card that named an unknown session may now have one.
    changes.on('discovered', () => {
      for (const owner of records.ownersOfCards())
        for (const { key } of list.owned(owner)) changes.emit('session', key);
    });
  }

  observations(entry: Entry): Observations {
    const conversation = this.conversations.peek(entry.key);
    const { holders, doubt } = this.services.places.evidence(entry);
    const live =
      conversation?.agent && !conversation.guest
        ? { inTurn: conversation.turns.running, at: conversation.activeAt }
        : undefined;
    // After /clear, the live records can name the old conversation for a moment longer.
    const successor = entry.continuedIn ? this.services.list.owned(entry.continuedIn)[0] : undefined;
    const ours = [conversation, successor && this.conversations.peek(successor.key)];
    const others = holders.filter((holder) => !ours.some((each) => each?.isOurs(holder)));
    return {
      entry,
      holders: others,
      doubt,
      live,
      request: conversation?.requests.pending[0],
      launching: conversation?.launching,
      watchingSince: this.watchingSince,
    };
  }

  /** All that can be answered here, the agent's own requests first. */
  requests(entry: Entry): PendingRequest[] {
    const pending = this.conversations.peek(entry.key)?.requests.pending ?? [];
    const asked = !entry.host && !entry.missing && !entry.summary?.parentId && openQuestions(entry);
    // A process that is the conversation's only writer takes its answers itself.
    return asked && this.observations(entry).holders.every(({ kind }) => kind === 'daemon')
      ? [...pending, asked]
      : pending;
  }

  facts(entry: Entry): Facts {
    const parentId = entry.summary?.parentId;
    if (!parentId) return factsOf(this.observations(entry));
    const parent = this.services.list.byNativeId(entry, parentId);
    return subagentFacts(entry, parent && factsOf(this.observations(parent)));
  }

  /** A fork made outside Muster, which the transcript names. */
  private forkedFrom(entry: Entry): SessionRow['origin'] {
    const source =
      entry.summary?.forkedFrom &&
      !entry.summary.parentId &&
      this.services.list.byNativeId(entry, entry.summary.forkedFrom);
    return source ? { type: 'fork', key: source.key } : undefined;
  }

  private predecessors(entry: Entry): string[] | undefined {
    const keys: string[] = [];
    for (let { origin } = entry; origin?.type === 'handoff' || origin?.type === 'fork';) {
      const [before] = this.services.list.owned(origin.owner);
      if (!before || keys.includes(before.key)) break;
      keys.push(before.key);
      origin = before.origin;
    }
    return keys.length ? keys : undefined;
  }

  of(entry: Entry): SessionRow {
    const { list, records, prompts } = this.services;
    const {
      key,
      agent,
      host,
      place,
      workdir,
      project,
      worktree,
      summary,
      createdAt,
      observedAt,
      missing,
      archived,
      pinned,
      origin,
    } = entry;
    const conversation = this.conversations.peek(key);
    const { problem: _, ...facts } = this.facts(entry);
    const owner = ownerOf(entry);
    const [cards, markers] = [records.cards(owner), records.markers(owner)];
    const hasContent =
      summary ??
      entry.name ??
      entry.opening ??
      conversation?.agent ??
      (cards.length > 0 || prompts.has(key) || records.cardsTo(owner).length > 0);
    return defined({
      ...facts,
      key,
      agent,
      host,
      place,
      workdir,
      project,
      worktree,
      createdAt,
      observedAt,
      missing,
      archived,
      pinned,
      id: entry.nativeId ? idOf(entry) : null,
      title: titleOf(entry),
      branch: summary?.branch,
      preview:
        (facts.activity.value === 'active' ? conversation?.preview : undefined) ??
        summary?.preview ??
        conversation?.preview ??
        null,
      updatedAt: Math.max(summary?.updatedAt ?? createdAt, entry.turnStartedAt ?? 0),
      ...this.tasks.of(entry),
      purpose: entry.purpose,
      request: this.requests(entry)[0],
      blank: hasContent ? undefined : true,
      scripted: isScripted(entry) || undefined,
      parent: summary?.parentId && idOf({ ...entry, nativeId: summary.parentId }),
      continuedIn: entry.continuedIn && list.owned(entry.continuedIn)[0]?.key,
      origin: origin ? { type: origin.type, key: list.owned(origin.owner)[0]?.key } : this.forkedFrom(entry),
      predecessors: this.predecessors(entry),
      review: reviewState(entry, this.services.threads.of(owner), !!conversation?.busy),
      readOnly: entry.review && true,
      overlaps: this.overlaps.get(key),
      finished: (summary?.turn === 'finished' && facts.activity.value === 'idle') || undefined,
      stalled: prompts.queue(key).some(({ held }) => held) || undefined,
      markers: markers.length,
      markerKinds: markers.length
        ? Object.fromEntries(
            [...Map.groupBy(markers, ({ value }) => kindOf(value.kind))].map(([kind, all]) => [kind, all.length]),
          )
        : undefined,
      markersAt: markers.reduce((latest, { revision }) => Math.max(latest, revision), 0),
      links: cards.flatMap(({ value }) => list.owned(value.sessionId)[0]?.key ?? []),
    });
  }
}
