import { type Json, obj } from '../../../protocol/json.ts';
import { projectOf, realPath } from '../../history/projects.ts';

/** As Codex decides: by the folder's own entry under `[projects]`, or else by its repository's. */
export async function isTrusted(projects: Json, folder: string): Promise<boolean> {
  const candidates = [folder, await realPath(folder), (await projectOf(folder)).project];
  return candidates.map((candidate) => obj(projects[candidate]).trust_level).find(Boolean) === 'trusted';
}
