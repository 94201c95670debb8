/** A path as it reads from a folder. */
export const pathFrom = (folder: string, path: string): string =>
  path.startsWith(folder) && /[\\/]/.test(path[folder.length] ?? '') ? path.slice(folder.length + 1) : path;
