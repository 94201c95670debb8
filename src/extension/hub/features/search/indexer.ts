import { filesOf, localTranscripts } from '../../agents/files.ts';
import type { Segment } from '../../history/files/format.ts';
import { continues } from '../../history/files/progress.ts';
import type { SessionState } from './indexFile.ts';
import { type IndexedRecord, scan } from './scan.ts';
import type { IndexWriter } from './writer.ts';

const KEPT_CALLS = 200;

export interface IndexJob {
  key: string;
  agent: string;
  id: string;
  stamp: string;
  workdir: string;
  segments: Segment[];
}

/** Takes in what was appended to a session's files, or all of them again if they were replaced or rewound. */
export async function indexSession(
  writer: IndexWriter,
  { key, agent, id, stamp, workdir, segments }: IndexJob,
): Promise<void> {
  const added: { id: number; message: string }[] = [];
  let unreadable = false;
  const take = (record: IndexedRecord): unknown => added.push({ id: writer.add(record), message: record.message });
  const read = (state: SessionState): ReturnType<typeof scan> =>
    scan(localTranscripts, filesOf(agent).format, state, segments, take).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code === 'ERR_SQLITE_ERROR') throw error;
      // One transcript that cannot be read must not hold up the others. The list reports it.
      unreadable = true;
      return undefined;
    });

  let state = writer.open(key, workdir);
  const resumes = state?.id === id && (await continues(localTranscripts, state.segments, segments).catch(() => false));
  if (!state || !resumes || (await read(state)) === 'branched') {
    if (state) writer.clear();
    added.length = 0;
    const outline = await read((state = { agent, id, segments: [], calls: {} }));
    if (typeof outline === 'object')
      writer.remove(added.filter(({ message }) => outline.positionOf(message) === undefined).map((each) => each.id));
  }
  state.calls = Object.fromEntries(Object.entries(state.calls).slice(-KEPT_CALLS));
  if (!unreadable) return writer.save(stamp, state);
  // Without a stamp, the next hub tries again.
  writer.clear();
  writer.save('', { ...state, id: '' });
}
