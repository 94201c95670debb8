import fs from 'node:fs';
import path from 'node:path';
import type { Root } from '../../base/source.ts';

/** Watches are a limited resource. The newest folders get them, and the sweep covers the rest. */
const MOST_FOLDERS = 1500;

const statOf = (file: string): fs.Stats | undefined => {
  try {
    return fs.statSync(file);
  } catch {
    return undefined;
  }
};

const nearestExisting = (folder: string): string =>
  statOf(folder) || folder === path.dirname(folder) ? folder : nearestExisting(path.dirname(folder));

const childrenOf = (folder: string): fs.Dirent[] => {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
};

/** One watch for each folder: Node's recursive mode on Linux takes one for each file. */
export function watchTree(root: Root, changed: (path: string) => void): () => void {
  const watchers = new Map<string, fs.FSWatcher>();
  let above: fs.FSWatcher | undefined;

  const forget = (folder: string): void => {
    watchers.get(folder)?.close();
    watchers.delete(folder);
  };

  const lose = (folder: string): void => {
    forget(folder);
    if (folder === root.path) awaitRoot();
  };

  /** A folder that does not exist cannot be watched, so the nearest one above it is. */
  const awaitRoot = (): void => {
    above?.close();
    const nearest = nearestExisting(root.path);
    if (nearest === root.path) return adopt(root);
    try {
      above = fs.watch(nearest, () => nearestExisting(root.path) !== nearest && awaitRoot()).on('error', () => {});
    } catch {
      // The sweep covers it.
    }
    if (nearestExisting(root.path) !== nearest) awaitRoot();
  };

  const watch = ({ path: folder, depth }: Root): void => {
    const onEvent = (event: string, name: string | null): void => {
      const child = path.join(folder, name ?? '');
      if (event === 'rename') {
        forget(child);
        // A deleted folder reports its own name. One that is made again at once is another, which this watch does not see.
        const now = statOf(folder);
        if (!now || (name === path.basename(folder) && !statOf(child))) {
          lose(folder);
          if (now && folder !== root.path) adopt({ path: folder, depth });
        } else if (depth > 0 && statOf(child)?.isDirectory()) adopt({ path: child, depth: depth - 1 });
      }
      changed(child);
    };
    forget(folder);
    try {
      watchers.set(
        folder,
        fs.watch(folder, onEvent).on('error', () => lose(folder)),
      );
    } catch {
      // Gone already, or the system has no watches left.
    }
  };

  /** A new folder may have filled before its watch began. */
  const adopt = (folder: Root): void => {
    watch(folder);
    for (const entry of childrenOf(folder.path)) {
      const child = path.join(folder.path, entry.name);
      if (!entry.isDirectory()) changed(child);
      else if (folder.depth > 0) adopt({ path: child, depth: folder.depth - 1 });
    }
  };

  for (let level = [root]; level.length && watchers.size < MOST_FOLDERS;) {
    const newest = level
      .map((folder) => ({ folder, mtime: statOf(folder.path)?.mtimeMs ?? 0 }))
      .toSorted((a, b) => b.mtime - a.mtime)
      .slice(0, MOST_FOLDERS - watchers.size)
      .map(({ folder }) => folder);
    newest.forEach(watch);
    level = newest
      .filter(({ depth }) => depth > 0)
      .flatMap(({ path: folder, depth }) =>
        childrenOf(folder)
          .filter((entry) => entry.isDirectory())
          .map((entry) => ({ path: path.join(folder, entry.name), depth: depth - 1 })),
      );
  }

  if (!watchers.has(root.path)) awaitRoot();
  return () => {
    above?.close();
    for (const folder of watchers.keys()) forget(folder);
  };
}
