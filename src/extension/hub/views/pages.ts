import { defined } from '../../protocol/json.ts';
import type { Control } from '../../protocol/live.ts';
import type { ViewFields } from '../../protocol/view.ts';
import type { Agents } from '../agents/index.ts';
import type { Feature, Placer } from '../features/feature.ts';
import type { AgentOptions } from '../runtime/agentOptions.ts';
import type { Controls } from '../runtime/controls.ts';
import type { Conversation } from '../runtime/conversation.ts';
import type { States } from '../runtime/states.ts';
import { titleOf } from '../sessions/entry.ts';
import type { SessionList } from '../sessions/list.ts';
import type { Rows } from './rows.ts';

/** Without a process nothing is in force, so a control shows the value that it last had. */
const withValues = (controls: Control[], values: Record<string, string>): Control[] =>
  controls.map((control) => ({ ...control, value: values[control.id] || null }));

/** Everything that a conversation's page shows besides its messages. */
export class Pages {
  constructor(
    private readonly list: SessionList,
    private readonly agents: Agents,
    private readonly states: States,
    private readonly controls: Controls,
    private readonly options: AgentOptions,
    private readonly rows: Rows,
    private readonly features: Feature[],
  ) {}

  /** The ids of the messages whose places the fields need. */
  anchors(key: string): string[] {
    const entry = this.list.get(key);
    return this.features.flatMap((feature) => feature.anchors?.(entry) ?? []).filter((id) => id !== undefined);
  }

  fields(
    { key, agent, status, runner, output }: Conversation,
    loaded: Pick<ViewFields, 'extent' | 'rail'>,
    place: Placer,
  ): ViewFields {
    const { list } = this;
    const { entry, problem, requests } = this.states.of(key);
    const session = this.rows.of(key);
    const [last, known] = [this.controls.last(entry), this.options.of(entry.agent)];
    const parent = entry.summary?.parentId ? list.byNativeId(entry, entry.summary.parentId) : undefined;
    const fields: Partial<ViewFields> = {
      ...status,
      ...loaded,
      session,
      requests,
      agents: this.agents.infos.map((info) => ({ ...info, lacks: defined(info.lacks) })),
      controls: agent ? status.controls : withValues(known.controls, last.controls),
      context: (agent && status.context) || (last.context ?? null),
      commands: agent ? status.commands : known.commands,
      problem: (!runner.running && problem) || null,
      progress: output.overlay.progress,
      predecessors: [...(session.predecessors ?? []).map((each) => list.get(each)), parent ?? []]
        .flat()
        .map((each) => ({ key: each.key, agent: each.agent, title: titleOf(each) })),
    };
    for (const feature of this.features)
      Object.assign(fields, feature.page?.({ entry, place, fields, rowOf: this.rows.of }));
    return fields as ViewFields;
  }
}
