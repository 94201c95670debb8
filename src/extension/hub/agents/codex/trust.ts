import { type Json, obj } from '../../../protocol/json.ts';
import { realPath } from '../../../system/paths.ts';
import { projectOf } from '../../base/projects.ts';

/** As Codex finds it: the folder's own entry under `[projects]`, or else its repository's. */
export async function trustLevel(projects: Json, folder: string): Promise<unknown> {
  const candidates = [folder, await realPath(folder), (await projectOf(folder)).project];
  return candidates.map((candidate) => obj(projects[candidate]).trust_level).find(Boolean);
}
