import * as vscode from 'vscode';
import { KIND_NAMES } from '../../protocol/markers.ts';
import { type Hit, MOST_HITS } from '../../protocol/search.ts';
import { ago, baseName, count, messageOf } from '../../protocol/text.ts';
import { inert, showError } from '../notify.ts';
import type { Parts } from '../parts.ts';
import { showSteadily } from '../quickInput.ts';
import type { Commands } from './register.ts';

const AGAIN_MS = 1000;
const ICONS: Record<string, string> = {
  user: 'account',
  assistant: 'comment',
  thinking: 'lightbulb',
  tool: 'tools',
  title: 'comment-discussion',
  marker: 'bookmark',
};

type Item = vscode.QuickPickItem & { hit?: Hit; filter?: string };

/** What an empty search box offers: the filters, each of which types itself. */
function filterItems({ store }: Parts): Item[] {
  const weekAgo = new Date(Date.now() - 7 * 86_400_000).toLocaleDateString('sv');
  const filters = [
    ['agent:', store.agents.map(({ name }) => name).join(', ')],
    ['project:', "Part of a folder's name"],
    ['kind:', `Only markers: ${KIND_NAMES.join(', ')}`],
    [`after:${weekAgo} `, 'From this day on. before: works likewise'],
  ];
  return filters.map(([filter = '', description]) => ({
    filter,
    label: filter,
    description,
    iconPath: new vscode.ThemeIcon('filter'),
  }));
}

function hitItem({ store }: Parts, hit: Hit): Item {
  const row = store.get(hit.sessionKey);
  const description =
    row &&
    [row.title, store.agent(row.agent).label, baseName(row.project), row.archived && 'archived']
      .filter(Boolean)
      .join(' · ');
  // The workbench moves labels that match to the top. With the time as the label, hits stay newest first.
  return {
    hit,
    alwaysShow: true,
    label: ago(hit.at, Date.now()),
    description: inert(description ?? ''),
    detail: inert(hit.snippet),
    iconPath: new vscode.ThemeIcon(ICONS[hit.where] ?? 'info'),
  };
}

export function searchCommands(parts: Parts): Commands {
  let lastQuery = '';
  return {
    search() {
      const picker = vscode.window.createQuickPick<Item>();
      Object.assign(picker, {
        title: 'Search All Conversations',
        placeholder: 'Words, "a phrase", or a filter. Covers the sessions on this machine',
        value: lastQuery,
        keepScrollPosition: true,
        matchOnDetail: true,
      });
      let round = 0;
      const run = async (): Promise<void> => {
        const mine = ++round;
        lastQuery = picker.value;
        const { hits, complete, pending } = await parts.hub.call.search(picker.value);
        if (mine !== round) return;
        const active = picker.activeItems[0]?.hit;
        picker.items = picker.value.trim() ? hits.map((hit) => hitItem(parts, hit)) : filterItems(parts);
        if (!complete)
          picker.activeItems = [
            picker.items.find(({ hit }) => hit && hit.messageId === active?.messageId) ?? picker.items[0] ?? [],
          ].flat();
        const found = picker.value.trim()
          ? hits.length >= MOST_HITS
            ? `The latest ${MOST_HITS} results`
            : `${count(hits.length, 'result')} on this machine`
          : 'Search All Conversations';
        Object.assign(picker, {
          busy: !complete,
          title: complete
            ? found
            : `${found}. Partial: ${pending ? `${count(pending, 'conversation')} still to read` : 'still indexing'}`,
        });
        if (!complete) setTimeout(() => mine === round && refresh(), AGAIN_MS);
      };
      const refresh = (): void => void run().catch((error: unknown) => (picker.title = messageOf(error)));
      picker.onDidChangeValue(refresh);
      picker.onDidAccept(() => {
        const { hit, filter } = picker.selectedItems[0] ?? {};
        if (filter) picker.value = filter;
        if (!hit) return;
        picker.hide();
        parts.tabs
          .show(hit.sessionKey, {
            effect:
              hit.where === 'title' ? undefined : { type: 'jump', messageId: hit.messageId, markerId: hit.markerId },
          })
          .catch(showError);
      });
      picker.onDidHide(() => {
        round++;
        picker.dispose();
      });
      showSteadily(picker);
      refresh();
    },
  };
}
