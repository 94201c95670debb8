import { setTimeout as sleep } from 'node:timers/promises';
import { coalesced } from '../../protocol/async.ts';
import { KIND_NAMES } from '../../protocol/markers.ts';
import { type Hit, type HostResults, MOST_HITS, parseQuery, placeOf } from '../../protocol/search.ts';
import { ago, baseName, count, messageOf, oneLine } from '../../protocol/text.ts';
import { hostsOf, searchHost, withHostHits } from '../hostSearch.ts';
import { inert, showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import * as vscode from '../vscode.ts';
import type { Commands } from './register.ts';
import { adviceOn, marked } from './searchAdvice.ts';

const AGAIN_MS = 1000;
/** A host is asked once typing has paused for this long. */
const HOST_PAUSE_MS = 250;
const ICONS: Record<string, string> = {
  user: 'account',
  assistant: 'comment',
  thinking: 'lightbulb',
  tool: 'tools',
  title: 'comment-discussion',
  marker: 'bookmark',
  relayed: 'mail',
  session: 'list-flat',
};

type Item = vscode.QuickPickItem & { hit?: Hit; match?: string; filter?: string };

/** What an empty search box offers: the filters, each of which types itself. */
function filterItems({ store }: Parts): Item[] {
  const filters = [
    ['agent:', store.agents.map(({ name }) => name).join(', ')],
    ['project:', "Part of a folder's name"],
    ['kind:', `Only markers: ${KIND_NAMES.join(', ')}`],
    ['after:7d ', 'Or yesterday, or 2026-03-14. before: works likewise'],
  ];
  return filters.map(([filter = '', description]) => ({
    filter,
    label: filter,
    description,
    iconPath: new vscode.ThemeIcon('filter'),
  }));
}

function hitItem({ store }: Parts, hit: Hit, typed: string): Item {
  const { snippet } = hit;
  const { terms } = parseQuery(typed);
  // The hit leads to the message of its first part.
  const part = hit.where === 'session' ? snippet.split(' | ')[0]! : snippet;
  const place = placeOf(terms, part) ?? terms.map((term) => placeOf([term], part)).find(Boolean);
  const match = part.slice(...(place ?? [0, 0]));
  // The workbench highlights only what was typed, as a whole.
  const isHighlighted = snippet.toLowerCase().includes(typed.trim().toLowerCase());
  const row = store.get(hit.sessionKey);
  const description =
    row &&
    [oneLine(row.title, 48), store.agent(row.agent).label, row.host, baseName(row.project), row.archived && 'archived']
      .filter(Boolean)
      .join(' · ');
  // The workbench moves labels that match to the top. With the time as the label, hits stay newest first.
  return {
    hit,
    match,
    alwaysShow: true,
    label: ago(hit.at, Date.now()),
    description: inert(`${description ?? ''}${hit.where === 'session' ? ' · in different messages' : ''}`),
    detail: inert(isHighlighted ? snippet : marked(terms, snippet)),
    iconPath: new vscode.ThemeIcon(ICONS[hit.where] ?? 'info'),
  };
}

function titleFor({ store }: Parts, typed: string, hits: number): string {
  if (!typed.trim()) return 'Search All Conversations';
  if (hits >= MOST_HITS) return `The latest ${MOST_HITS} results`;
  const agents = store.agents.map(({ name }) => name);
  const projects = hits ? [] : [...new Set(store.all().map(({ project }) => project))];
  const advice = !hits && adviceOn(typed, { agents, kinds: KIND_NAMES, projects });
  return advice ? `No results. ${advice}` : count(hits, 'result');
}

export function searchCommands(parts: Parts): Commands {
  let lastQuery = '';
  return {
    search() {
      const picker = vscode.window.createQuickPick<Item>();
      Object.assign(picker, {
        title: 'Search All Conversations',
        placeholder: 'Words, "a phrase", or a filter',
        value: lastQuery,
        keepScrollPosition: true,
        matchOnDetail: true,
      });
      let round = 0;
      /** What each host has answered to the present query. */
      let ofHosts = new Map<string, HostResults>();
      const askHosts = hostsOf(parts).map((host) =>
        coalesced(async () => {
          const [answers, query] = [ofHosts, picker.value];
          await sleep(HOST_PAUSE_MS);
          if (answers !== ofHosts) return;
          answers.set(host, await searchHost(parts, host, query));
          if (answers === ofHosts) refresh();
        }),
      );
      const run = async (): Promise<void> => {
        const mine = ++round;
        lastQuery = picker.value;
        const { hits: local, complete, pending } = await parts.hub.call.search(picker.value);
        if (mine !== round) return;
        const hits = withHostHits(local, ofHosts.values());
        const awaited = picker.value.trim() ? hostsOf(parts).filter((host) => !ofHosts.has(host)) : [];
        const missing = [
          !complete && (pending ? `${count(pending, 'conversation')} still to read` : 'still indexing'),
          awaited.length > 0 && `waiting for ${awaited.join(', ')}`,
          ...[...ofHosts.values()].map(({ problem }) => problem),
        ].find(Boolean);
        const active = picker.activeItems[0]?.hit;
        picker.items = picker.value.trim() ? hits.map((hit) => hitItem(parts, hit, picker.value)) : filterItems(parts);
        if (!complete || ofHosts.size)
          picker.activeItems = [
            picker.items.find(({ hit }) => hit && hit.messageId === active?.messageId) ?? picker.items[0] ?? [],
          ].flat();
        const found = titleFor(parts, picker.value, hits.length);
        Object.assign(picker, {
          busy: !complete || awaited.length > 0,
          title: missing ? `${found}. Partial: ${missing}` : found,
        });
        if (!complete) setTimeout(() => mine === round && refresh(), AGAIN_MS);
      };
      const refresh = (): void =>
        void run().catch((error: unknown) =>
          Object.assign(picker, { title: messageOf(error), items: [], busy: false }),
        );
      const begin = (): void => {
        ofHosts = new Map();
        for (const ask of askHosts) void ask();
        refresh();
      };
      picker.onDidChangeValue(begin);
      picker.onDidAccept(() => {
        const { hit, match: text, filter } = picker.selectedItems[0] ?? {};
        if (filter) picker.value = filter;
        if (!hit) return;
        picker.hide();
        parts.tabs
          .show(hit.sessionKey, {
            effect:
              hit.where === 'title'
                ? undefined
                : { type: 'jump', messageId: hit.messageId, markerId: hit.markerId, text },
          })
          .catch(showError);
      });
      picker.onDidHide(() => {
        round++;
        ofHosts = new Map();
        picker.dispose();
      });
      showSteadily(picker);
      begin();
    },
  };
}
