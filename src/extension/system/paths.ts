import fs from 'node:fs';
import path from 'node:path';

const onWindows = process.platform === 'win32';

/** On Windows, a path as `realPath` would begin it: with backslashes, a capital drive letter, and no "\\\\?\\". */
const spelled = (file: string): string =>
  onWindows && path.isAbsolute(file)
    ? path
        .normalize(file)
        .replace(/^\\\\\?\\(?=[a-z]:)/i, '')
        .replace(/^[a-z]:/, (drive) => drive.toUpperCase())
    : file;

/** The one spelling of a path. One that does not exist is not resolved. */
export const realPath = (file: string): Promise<string> => fs.promises.realpath(file).catch(() => spelled(file));

/** The native call, since only that spells a drive letter as `realPath` does. */
export const realPathSync = (file: string): string =>
  fs.existsSync(file) ? fs.realpathSync.native(file) : spelled(file);

/** As the system compares them, so on Windows in any case. */
export const isSamePath = (a: string, b: string): boolean => path.relative(spelled(a), spelled(b)) === '';

/** A folder is inside itself. */
export function isInside(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative !== '..' && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative);
}
