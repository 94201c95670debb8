import { type Namesakes, type Project, projectIdOf, projectNameOf } from '../../protocol/map.ts';

const above = ({ project }: Project, folders: number): string =>
  project
    .split(/[\\/]/)
    .slice(-folders - 1, -1)
    .join('/');

/** Projects of one name on one machine are told apart by as few of the folders above them as it takes. */
export function namesakesOf(projects: Iterable<Project>): Namesakes {
  const names: Namesakes = {};
  for (const alike of Map.groupBy(projects, (project) => projectNameOf(project, {})).values()) {
    if (alike.length < 2) continue;
    const differ = (folders: number): boolean =>
      new Set(alike.map((each) => above(each, folders))).size === alike.length;
    const isWhole = (folders: number): boolean =>
      alike.every((each) => above(each, folders) === above(each, folders + 1));
    let folders = 1;
    while (!differ(folders) && !isWhole(folders)) folders++;
    for (const each of alike) names[projectIdOf(each)] = above(each, folders);
  }
  return names;
}
