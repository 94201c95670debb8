import fs from 'node:fs';
import path from 'node:path';
import type { Root } from './source.ts';

const MISSING_ROOT_MS = 400;
/** Watches are a limited resource. The newest folders get them, and the sweep covers the rest. */
const MOST_FOLDERS = 1500;

const statOf = (file: string): fs.Stats | undefined => {
  try {
    return fs.statSync(file);
  } catch {
    return undefined;
  }
};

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

  const forget = (folder: string): void => {
    watchers.get(folder)?.close();
    watchers.delete(folder);
  };

  const watch = ({ path: folder, depth }: Root): void => {
    const onEvent = (event: string, name: string | null): void => {
      const child = path.join(folder, name ?? '');
      if (event === 'rename') {
        forget(child);
        if (!statOf(folder)) forget(folder);
        else if (depth > 0 && statOf(child)?.isDirectory()) adopt({ path: child, depth: depth - 1 });
      }
      changed(child);
    };
    try {
      watchers.set(
        folder,
        fs.watch(folder, onEvent).on('error', () => forget(folder)),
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

  const timer = setInterval(() => {
    if (!watchers.has(root.path) && statOf(root.path)) adopt(root);
  }, MISSING_ROOT_MS);
  return () => {
    clearInterval(timer);
    for (const folder of watchers.keys()) forget(folder);
  };
}
