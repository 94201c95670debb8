import fs from 'node:fs/promises';
import path from 'node:path';
import which from 'which';
import { baseName } from '../../protocol/text.ts';
import { typedPath } from './paths.ts';

export interface ProgramSpec {
  label: string;
  /** A name to look up, or a path as the person typed it into the setting. */
  command: string;
  setting?: string;
  /** How to get it: the name of its npm package, or the address of its downloads. */
  installFrom?: string;
  /** A full path to try if `command` is not found. */
  otherwise?: string;
}

export interface Program {
  label: string;
  file: string;
  env: Record<string, string>;
}

const pathName = (env: Record<string, string>): string =>
  Object.keys(env).find((name) => name.toUpperCase() === 'PATH') ?? 'PATH';

/** Never looks in the working folder, where a repository could have put a program of that name. */
async function lookUp(command: string, env: Record<string, string>): Promise<string | undefined> {
  const folders = (env[pathName(env)] ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const found = await which(command, {
    path: folders.join(path.delimiter) || path.sep,
    pathExt: env.PATHEXT,
    nothrow: true,
  });
  return found && path.isAbsolute(found) ? found : undefined;
}

async function interpreterOf(file: string): Promise<string | undefined> {
  const handle = await fs.open(file).catch(() => undefined);
  const head = await handle?.read(Buffer.alloc(256), 0, 256, 0).finally(() => handle.close());
  const [, program, argument] =
    /^#! *(\S+)(?: +(?:-S +)?(\S+))?/.exec(head?.buffer.toString('utf8', 0, head.bytesRead) ?? '') ?? [];
  return program && baseName(program) === 'env' ? argument : program;
}

const installAdvice = (installFrom?: string): string =>
  `Install it${!installFrom ? '' : installFrom.startsWith('https:') ? ` from ${installFrom}` : ` with "npm install -g ${installFrom}"`}`;

/** Finds an agent's program, telling a missing program from a missing runtime. */
export async function findProgram(
  { label, command, setting, installFrom, otherwise }: ProgramSpec,
  env: Record<string, string>,
): Promise<Program> {
  const typed = typedPath(command, env);
  const file = (await lookUp(typed, env)) ?? (otherwise && (await lookUp(otherwise, env)));
  if (!file)
    throw new Error(
      `${label} was not found as "${typed}". ${installAdvice(installFrom)}${setting ? `, or put its full path in the setting ${setting}` : ''}.`,
    );
  const interpreter = process.platform === 'win32' ? undefined : await interpreterOf(file);
  if (!interpreter || (await lookUp(interpreter, env))) return { label, file, env };
  // Version managers keep a launcher beside the runtime that it needs.
  const beside = {
    ...env,
    [pathName(env)]: [env[pathName(env)], path.dirname(file)].filter(Boolean).join(path.delimiter),
  };
  if (await lookUp(interpreter, beside)) return { label, file, env: beside };
  throw new Error(
    `${label} is at ${file}, but the runtime that it needs, "${interpreter}", was not found. Install that, or add it to PATH.`,
  );
}
