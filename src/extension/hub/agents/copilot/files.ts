import { type Json, obj, str } from '../../../protocol/json.ts';
import { under, UUID } from '../../base/paths.ts';
import { type ByteSource, readRange } from '../../base/source.ts';
import { inFiles } from '../../history/files/fileStore.ts';
import type { TranscriptFormat } from '../../history/files/format.ts';
import type { AgentHistory } from '../../history/store.ts';
import { TITLE_LENGTH } from '../../history/summary.ts';
import { liveRecords, sessionsIn } from './liveRecords.ts';
import { decodeEvent } from './records.ts';
import { meter } from './usage.ts';

const EVENTS = new RegExp(`[\\\\/](${UUID})[\\\\/]events\\.jsonl$`);
const WORKSPACE = new RegExp(`[\\\\/](${UUID})[\\\\/]workspace\\.yaml$`);
const WORKSPACE_BYTES = 64 * 1024;
/** The system prompt, of some 24 KB, is written at every start. */
const SYSTEM_PROMPT = Buffer.from('{"type":"system.message"');

async function workspaceOf(source: ByteSource, events: string): Promise<Json> {
  const text = await readRange(source, under(events, '..', 'workspace.yaml'), 0, WORKSPACE_BYTES);
  const { parseDocument } = await import('yaml');
  // Every value is read as text, since a name may look like a number.
  const document = parseDocument(text.toString(), { schema: 'failsafe' });
  return document.errors.length ? {} : obj(document.toJS());
}

export const copilotFormat: TranscriptFormat = {
  roots: (home) => [sessionsIn(home)],
  identify: (path) => EVENTS.exec(path)?.[1],
  segments: async (_source, id, filesOf) => filesOf(id).map(({ path, size }) => ({ path, end: size, dialect: '' })),
  decode: decodeEvent,
  meter,
  asideOf: (path) => WORKSPACE.exec(path)?.[1],
  ignores: (line) => line.subarray(0, SYSTEM_PROMPT.length).equals(SYSTEM_PROMPT),
  landmarks: [
    '"session.mode_changed"',
    '"session.permissions_changed"',
    '"session.context_changed"',
    '"session.resume"',
  ],
  async about(source, events) {
    const { name, user_named: named } = await workspaceOf(source, events);
    // Until Copilot has made up a title, the name is the first prompt, which Muster shortens its own way.
    const title = str(name)?.includes('\n') || (str(name)?.length ?? 0) > TITLE_LENGTH ? undefined : str(name);
    return named === 'true' ? { name: str(name) } : { title };
  },
};

export const copilotHistory: AgentHistory = { open: inFiles(copilotFormat), live: liveRecords };
