// Text in the user's role, much of which the person never typed.
import { defined, type Json, obj, str, strings } from '../../../protocol/json.ts';
import type { Message, TextMessage, ToolStatus } from '../../../protocol/message.ts';
import { withoutEscapes } from '../../../protocol/text.ts';
import type { Decoded, Piece, RecordFacts } from '../../history/records.ts';
import { envelopeOf, imagesOf, textOf } from '../content.ts';

export type Meaning = Pick<Decoded, 'pieces' | 'facts'>;
export type Base = Pick<Message, 'id' | 'at'>;

const CLI = 'Claude Code';
// The CLI's own tags begin a line. Inside one, they are the person's words.
const BOILERPLATE = /^[ \t]*<(system-reminder|local-command-caveat)>[^]*?<\/\1>\s*/gm;
/** In what is known to be the person's, a program puts its reminders only in front of their words. */
const IN_FRONT = /^(\s*<system-reminder>(?:(?!<\/system-reminder>)[^])*<\/system-reminder>)+(?=\s*\S)/;
const ADDED = /^[ \t]*<(ide_opened_file|ide_selection|ide_diagnostics|user-prompt-submit-hook)>([^]*?)<\/\1>\s*/gm;
const MESSAGE = /<((?:teammate|agent|peer|cross-session|coordinator)-message|channel)(\s[^>]*)?>([^]*?)<\/\1>/g;
/** How older versions, which record no origin, begin what they write themselves. */
const CLI_OPENINGS =
  /^(\w+ hook feedback:|Base directory for this skill:|This session is being continued from a previous conversation|Another Claude session sent a message|Unknown (skill|slash command):)/;
const TASK_ENDS: Record<string, ToolStatus> = { completed: 'done', killed: 'interrupted', stopped: 'interrupted' };

const tag = (text: string, name: string): string | undefined =>
  new RegExp(`<${name}>([^]*?)</${name}>`).exec(text)?.[1]?.trim();

export const said = (base: Base, kind: TextMessage['kind'], text: string, turn?: RecordFacts['turn']): Meaning => ({
  pieces: text ? [{ message: { ...base, kind, text } }] : [],
  facts: { turn },
});

/** Whether the person wrote a record, by its own account. Undefined where it gives none. */
function isPersons({ origin, isMeta, promptSource, turnOrigin, rowSource, commandMode }: Json): boolean | undefined {
  if (isMeta) return false;
  if (origin) return obj(origin).kind === 'human';
  if (promptSource === 'system' || rowSource === 'harness' || commandMode === 'task-notification') return false;
  if (turnOrigin) return turnOrigin === 'human' || turnOrigin === 'sdk';
  return promptSource === 'typed' || undefined;
}

function taskNotification(base: Base, text: string): Meaning {
  const notes = text.split('</task-notification>').filter((note) => note.includes('<task-notification>'));
  const results = notes.flatMap((note): Piece[] => {
    const [callId, status] = [tag(note, 'tool-use-id') ?? `task:${tag(note, 'task-id')}`, tag(note, 'status')];
    return status ? [{ callId, result: { status: TASK_ENDS[status] ?? 'failed', output: tag(note, 'result') } }] : [];
  });
  const summary = notes.map((note) => tag(note, 'summary') ?? 'A background task ended').join('. ');
  return { pieces: [...results, { message: { ...base, kind: 'notice', text: summary } }] };
}

/** What the CLI writes for a command that the person typed, and for its output. */
function command(base: Base, text: string, typed: boolean): Meaning | undefined {
  const opening = /^<([a-z-]+)>/.exec(text)?.[1] ?? '';
  const name = opening.startsWith('command-') && tag(text, 'command-name');
  if (name && typed) return said(base, 'user', `${name} ${tag(text, 'command-args') ?? ''}`.trim());
  if (opening === 'bash-input' && typed) return said(base, 'user', `! ${tag(text, opening)}`);
  if (!/^(local-command|bash)-std(out|err)$/.test(opening)) return undefined;
  const output = text.replace(/<\/?(local-command|bash)-std(out|err)>/g, '').trim();
  // A compaction already has its divider.
  return {
    ...said(base, 'notice', /^Compacted\b/.test(withoutEscapes(output)) ? '' : output),
    facts: { ranLocally: true },
  };
}

/** Messages from other agents, one for each sender that the text names. */
function relayed(base: Base, text: string, origin: Json): Meaning | undefined {
  const sender = str(origin.name) ?? str(origin.from) ?? str(origin.server);
  const named = [...text.matchAll(MESSAGE)].map(([, , attributes = '', body = '']) => ({
    from: /\b(?:teammate_id|from-name|from|source)="([^"]*)"/.exec(attributes)?.[1] ?? sender ?? 'another agent',
    text: body.trim(),
  }));
  const from = sender ?? (origin.kind === 'coordinator' ? 'the coordinator' : undefined);
  const all = named.length ? named : from ? [{ from, text: str(origin.body) ?? text }] : [];
  if (!all.length) return undefined;
  return {
    pieces: all.map((each, index) => ({
      message: { ...base, ...each, id: index ? `${base.id}:${index}` : base.id, kind: 'relayed' },
    })),
    facts: { turn: 'open', subject: all[0]!.text },
  };
}

/** `record` is the record or the attachment that says where the text came from. */
export function userText(base: Base, content: unknown, record: Json, inSubagent = false): Meaning {
  const declared = isPersons(record);
  const added: string[] = [];
  const whole = textOf(content);
  const own = declared && !!record.origin && typeof content === 'string';
  const text = (own ? whole.replace(IN_FRONT, (all) => (added.push(all.trim()), '')) : whole.replace(BOILERPLATE, ''))
    .replace(ADDED, (_all, _name, body: string) => (added.push(body.trim()), ''))
    .trim();
  const [images, context] = [imagesOf(content), added.join('\n\n') || undefined];
  const from = (kind: 'relayed' | 'context', who: string, facts?: RecordFacts): Meaning => ({
    pieces: [{ message: { ...base, kind, from: who, text: text || (context ?? ''), images } }],
    facts,
  });
  if (!text && !images) return context ? from('context', CLI) : {};
  // The CLI's notes on an attached image, and on a command that it ran itself, say nothing that does not show anyway.
  if (record.isMeta && /^(\[Image[: ][^\n]*\]\s*)+$|^Caveat: The messages below/.test(text)) return {};
  const commanded = command(base, text, declared !== false);
  if (commanded) return commanded;

  if (!declared) {
    if (/^\[Request interrupted by user.*\]$/.test(text)) return said(base, 'notice', 'Interrupted', 'interrupted');
    if (text.startsWith('<task-notification>') || (declared === false && text.includes('</task-notification>')))
      return taskNotification(base, text);
  }
  const plan = str(record.planContent);
  if (plan) return from('relayed', 'the accepted plan', { turn: 'open', subject: plan.trim().split('\n')[0] });
  const looksWritten = CLI_OPENINGS.test(text) || !!envelopeOf(text) || text.search(MESSAGE) === 0;
  if (!(declared ?? !looksWritten)) {
    const byHook = /^\w+ hook /.test(text);
    return relayed(base, text, obj(record.origin)) ?? from('context', byHook ? 'a hook' : CLI);
  }
  if (inSubagent && !declared) return from('relayed', 'the parent session', { turn: 'open', subject: text });
  return {
    pieces: [
      { message: defined({ ...base, kind: 'user', text, images, context }), aliases: strings(record.mergedSendUuids) },
    ],
    facts: { turn: 'open' },
  };
}
