import type * as z from 'zod';
import type { Face } from '../../protocol/overview.ts';
import type { Commands } from '../commands/register.ts';
import { PagePanel } from '../pagePanel.ts';
import type { Parts } from '../parts.ts';
import { type OverviewHandlers, overviewHandlers } from './intents.ts';
import { OverviewView } from './view.ts';

const REDRAW_MS = 100;

/** The overview's tab. */
export class Overview {
  readonly panel: PagePanel;
  private readonly view: OverviewView;
  private readonly handlers: OverviewHandlers;
  /** What a command has asked for, until the page has taken it. */
  private asked?: Face | 'startMany';

  constructor(parts: Parts) {
    const { context, store, waits, hub } = parts;
    // Tabs are restored by this name, which the page had when it was only the map.
    const page = { name: 'overview', viewType: 'muster.map', icon: 'layout', redrawMs: REDRAW_MS } as const;
    this.panel = new PagePanel(context.extensionUri, { ...page, carryOut: (name, args) => this.carryOut(name, args) });
    const { changed } = this.panel;
    this.view = new OverviewView(parts, changed);
    this.handlers = overviewHandlers(parts, this.view);
    for (const emitter of [store.changed, waits.changed, store.worktreesChanged, hub.offline]) emitter.event(changed);
    // The list is taken in while the page loads.
    this.panel.shownOrHidden.event(() => (this.panel.visible ? this.view.fleet.fill() : this.view.drop()));
  }

  get commands(): Commands {
    const open = (asked: Face | 'startMany') => (): void => {
      this.asked = asked;
      this.panel.show();
      this.panel.post({ type: 'asked' });
    };
    return { openInbox: open('inbox'), openTable: open('table'), openMap: open('map'), startMany: open('startMany') };
  }

  usageChanged(): void {
    this.view.extras.usageChanged();
    this.panel.changed();
  }

  private async carryOut(name: string, args: unknown): Promise<unknown> {
    const { checked, overviewIntents } = await import('../../protocol/schemas.ts');
    if (!Object.hasOwn(overviewIntents, name)) throw new Error(`Unknown intent ${name}`);
    const intent = name as keyof OverviewHandlers;
    const handler = this.handlers[intent] as (args: unknown) => unknown;
    const given = checked(overviewIntents[intent] as z.ZodType, args);
    if (intent !== 'show') return handler(given);
    // A page that has just loaded learns with its first data which face it was opened for.
    const [asked, query] = [this.asked, given as Parameters<OverviewHandlers['show']>[0]];
    this.asked = undefined;
    const face = asked === 'startMany' ? 'table' : asked;
    const fresh = face && { face, text: '', quick: undefined, from: 0, details: [], held: [], at: undefined };
    return { ...(await this.view.show({ ...query, ...fresh })), asked };
  }
}
