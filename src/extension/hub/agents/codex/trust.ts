import { type Json, obj } from '../../../protocol/json.ts';
import { isSamePath, realPath } from '../../../system/paths.ts';
import { projectOf } from '../../base/projects.ts';

/** As Codex finds it: the folder's own entry under `[projects]`, or else its repository's. */
export async function trustLevel(projects: Json, folder: string): Promise<unknown> {
  const candidates = [folder, await realPath(folder), (await projectOf(folder)).project];
  // On Windows, Codex writes these paths in lower case.
  const entries = candidates.flatMap((candidate) =>
    Object.entries(projects).filter(([each]) => isSamePath(each, candidate)),
  );
  return entries.map(([, entry]) => obj(entry).trust_level).find(Boolean);
}
