import { forPage } from './forPage.ts';
import type { ReadableOutline } from './readableOutline.ts';
import type { Located, Slice, SliceRequest } from './readerProtocol.ts';
import type { Transcript } from './transcript.ts';

const END_MESSAGES = 50;

export function locate(outline: ReadableOutline, ids: string[]): Located[] {
  return ids.flatMap((asked) => {
    const position = outline.positionOf(asked);
    return position === undefined ? [] : [{ asked, position, id: outline.idOf(outline.branch[position]!) }];
  });
}

function anchorIn(outline: ReadableOutline, anchor: SliceRequest['anchor']): number | undefined {
  if (!anchor || !outline.branch.length) return undefined;
  return 'id' in anchor ? outline.positionOf(anchor.id) : Math.min(anchor.position, outline.branch.length - 1);
}

/** A stretch of messages for a view: from the tail where that will do, and otherwise from the whole outline. */
export async function sliceOf(transcript: Transcript, request: SliceRequest): Promise<Slice> {
  let { outline, partial } = request.whole
    ? { outline: await transcript.whole(), partial: false }
    : await transcript.quick();
  if (partial && request.anchor && !('id' in request.anchor && outline.positionOf(request.anchor.id) !== undefined)) {
    [outline, partial] = [await transcript.whole(), false];
  }
  const { branch, counts } = outline;
  const anchor = anchorIn(outline, request.anchor);
  const start = Math.max(0, anchor === undefined ? branch.length - END_MESSAGES : anchor - request.before);
  const numbers = outline.between(start, anchor === undefined ? undefined : anchor + request.after);
  const entries: Slice['entries'] = numbers.map((number) => ({
    id: outline.idOf(number),
    version: `${transcript.generation}.${outline.spansOf(number).length}`,
  }));
  const slice: Slice = {
    entries,
    anchorId: anchor === undefined ? null : outline.idOf(branch[anchor]!),
    rail: partial ? [] : outline.rail,
    located: locate(outline, request.locate),
    extent: {
      start,
      total: partial ? null : branch.length,
      atStart: start === 0 && !partial,
      atEnd: start + numbers.length === branch.length,
      skipped: counts.skipped,
    },
  };
  if (!partial && !counts.recognised && transcript.bytes > 0) {
    slice.extent.unreadable =
      'Muster recognises nothing in this transcript. A newer version of the agent may have written it.';
  }
  const wanted = new Map(
    entries.filter(({ id, version }) => request.known[id] !== version).map((entry) => [entry.id, entry]),
  );
  for await (const message of transcript.read(
    outline,
    numbers.filter((number) => wanted.has(outline.idOf(number))),
  )) {
    wanted.get(message.id)!.message = forPage(message);
  }
  return slice;
}
