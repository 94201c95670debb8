import { type LongNames, type Project, projectIdOf, projectNameOf } from '../../protocol/map.ts';

const endOf = ({ project }: Project, folders: number): string => project.split(/[\\/]/).slice(-folders).join('/');

/** Projects of one name on one machine are called by the shortest ends of their paths that all differ. */
export function longNamesOf(projects: Iterable<Project>): LongNames {
  const names: LongNames = {};
  for (const alike of Map.groupBy(projects, (project) => projectNameOf(project, {})).values()) {
    const differ = (folders: number): boolean =>
      new Set(alike.map((each) => endOf(each, folders))).size === alike.length;
    const isWhole = (folders: number): boolean =>
      alike.every((each) => endOf(each, folders) === endOf(each, folders + 1));
    let folders = 1;
    while (!differ(folders) && !isWhole(folders)) folders++;
    if (folders > 1) for (const each of alike) names[projectIdOf(each)] = endOf(each, folders);
  }
  return names;
}
