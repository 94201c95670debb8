import { defined } from '../../protocol/json.ts';
import type { Control } from '../../protocol/live.ts';
import type { Finding } from '../../protocol/review.ts';
import type { AgentInfo, SessionRow } from '../../protocol/session.ts';
import type { ViewFields } from '../../protocol/view.ts';
import type { Placer } from '../features/markers/markers.ts';
import { findingsOf } from '../features/review/findings.ts';
import type { Services } from '../app/wiring.ts';
import { type Entry, lastState, ownerOf, titleOf } from '../sessions/entry.ts';

/** Why nothing can be typed into a session, if nothing can. */
export function readOnlyReason(
  { host, parent, owner, process, preview }: SessionRow,
  agent?: AgentInfo,
): string | null {
  if (agent?.lacks.resume && preview && process.value === 'stopped')
    return `${agent.lacks.resume} Hand this one off, or start a new session.`;
  if (host) return `This conversation is on ${host}, where Muster only observes.`;
  if (parent) return 'This is a subagent. It takes its prompts from the session that started it.';
  if (owner === 'other') return `${process.note}. Muster follows it here, and leaves the writing to that process.`;
  if (process.value === 'unknown') return `Muster cannot tell whether it is safe to write here. ${process.note}`;
  return process.value === 'unavailable' ? (process.note ?? null) : null;
}

/** Without a process nothing is in force, so a control shows the value that it last had. */
const withValues = (controls: Control[], values: Record<string, string>): Control[] =>
  controls.map((control) => ({ ...control, value: values[control.id] || null }));

/** Everything that a conversation page shows besides its messages. */
export function viewFields(
  services: Services,
  entry: Entry,
  loaded: Pick<ViewFields, 'extent' | 'rail'>,
  place: Placer,
): ViewFields {
  const { rows, agents, prompts, lists, markers, links, records } = services;
  const { agent, status, turns, overlay } = services.conversations.of(entry.key);
  const session = rows.of(entry);
  const draft = prompts.draft(entry.key);
  const findings = (of: Entry): Finding[] => findingsOf(of, services.threads.of(ownerOf(of)));
  const last = lastState(entry);
  const known = lists.of(entry.agent);
  const parent = entry.summary?.parentId ? services.list.byNativeId(entry, entry.summary.parentId) : undefined;
  return {
    ...status,
    ...loaded,
    session,
    agents: agents.all().map(({ info }) => ({ ...info, lacks: defined(info.lacks) })),
    controls: agent ? status.controls : withValues(known.controls, last.controls),
    usage: { ...last.usage, ...defined(agent ? status.usage : { limits: status.usage.limits }) },
    commands: agent ? status.commands : known.commands,
    requests: rows.requests(entry),
    queue: turns.waiting.map(({ id, text, held, steering, images }) => ({
      id,
      text,
      held,
      steering,
      imageCount: images.length,
    })),
    draftText: draft.text,
    draftImages: draft.images,
    problem: (!turns.running && rows.facts(entry).problem) || null,
    readOnly: readOnlyReason(session, agents.all().find(({ info }) => info.name === entry.agent)?.info),
    progress: overlay.progress,
    markers: markers.placed(entry, place),
    cards: links.placed(entry, place).map((card) => {
      const open =
        card.target?.review && findings(services.list.get(card.target.key)).filter(({ status }) => status === 'open');
      return open ? { ...card, findings: open } : card;
    }),
    findings: findings(entry),
    predecessors: [...(session.predecessors ?? []).map((key) => services.list.get(key)), parent ?? []]
      .flat()
      .map((each) => ({ key: each.key, agent: each.agent, title: titleOf(each) })),
    revision: records.revision,
  };
}
