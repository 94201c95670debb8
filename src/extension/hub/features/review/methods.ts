import type { ReviewMethods } from '../../../protocol/hub.ts';
import { threadsPrompt } from '../../../protocol/review.ts';
import type { Local } from '../../../protocol/rpc.ts';
import { isInside, realPath } from '../../../system/paths.ts';
import type { Peer } from '../../runtime/windows.ts';
import { editsOf } from '../search/search.ts';
import type { Services } from '../../app/wiring.ts';
import { ownerOf } from '../../sessions/entry.ts';
import { pathFrom } from './findings.ts';
import { revisions, startReview } from './reviews.ts';
import { sessionEdits } from './sessionEdits.ts';

/** The prompt that hands threads to a session, which may then answer them. */
export async function handThreads({ list, threads }: Services, key: string, ids: string[]): Promise<string> {
  await threads.follow(ids.map((id) => threads.get(id)));
  const entry = list.get(key);
  for (const id of ids) threads.update(id, { owner: ownerOf(entry) });
  return threadsPrompt(
    ids.map((id) => threads.get(id)),
    (file) => (isInside(entry.worktree ?? entry.project, file) ? pathFrom(entry, file) : file),
  );
}

export function reviewMethods(services: Services, peer: Peer): Local<ReviewMethods> {
  const { list, threads, feed, rows } = services;
  return {
    async startReview(request, manner) {
      const { key } = await startReview(services, peer.caller(manner), request);
      await feed.flush();
      return rows.of(list.get(key));
    },
    revisions: (workdir, which) => revisions(services, peer.caller(), workdir, which),
    allThreads: () => threads.all(),
    async sessionThreads(key) {
      await threads.follow(threads.of(ownerOf(list.get(key))));
      return threads
        .of(ownerOf(list.get(key)))
        .map((thread) => ({ ...thread, path: pathFrom(list.get(key), thread.file) }));
    },
    threadText: (hash) => threads.baseText(hash),
    addThread: async (file, text, range, body) =>
      void threads.create({ file: await realPath(file), text, range, owners: [], comment: { author: 'You', body } }),
    replyToThread: (id, body) => threads.update(id, { comment: { author: 'You', body } }),
    changeComment: (id, at, body) => threads.changeComment(id, at, body),
    setThreadStatus: (id, status) => threads.update(id, { status }),
    deleteThread: (id) => threads.delete(id),
    moveThreads: (from, to) => threads.move(from, to),
    handThreads: (key, ids) => handThreads(services, key, ids),
    sessionEdits: (key, markerId) => sessionEdits(services, key, markerId),
    async fileEditors(file) {
      const edits = await editsOf(services, { file: await realPath(file) });
      return { complete: services.indexing.complete, edits: edits.filter(({ sessionKey }) => list.find(sessionKey)) };
    },
  };
}
