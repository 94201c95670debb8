import fs from 'node:fs';
import path from 'node:path';

/** A path that does not exist stays as it is. */
export const realPath = (file: string): Promise<string> => fs.promises.realpath(file).catch(() => file);

/** The native call, since only that spells a drive letter as `realPath` does. */
export const realPathSync = (file: string): string => (fs.existsSync(file) ? fs.realpathSync.native(file) : file);

/** A folder is inside itself. */
export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative !== '..' && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}
