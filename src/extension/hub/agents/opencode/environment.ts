import path from 'node:path';
import { isObject, obj, parseJson } from '../../../protocol/json.ts';
import { userHome } from '../../base/paths.ts';
import type { Environment } from '../contract.ts';

/** OpenCode's plan mode only asks the model to change nothing, and gives way to the person's own rules. */
const READ_ONLY = { edit: 'deny', bash: 'deny', task: 'deny' };

export const databaseOf = (env: Environment['env']): string =>
  path.resolve(
    env.XDG_DATA_HOME || path.join(userHome(env), '.local', 'share'),
    'opencode',
    env.OPENCODE_DB || 'opencode.db',
  );

/** The variable that makes plan mode read-only. It keeps whatever the person has in it. */
export function strictPlanning(env: Environment['env']): Record<string, string> {
  const config = parseJson(env.OPENCODE_CONFIG_CONTENT || '{}');
  if (!isObject(config)) throw new Error('The variable OPENCODE_CONFIG_CONTENT must be plain JSON, without comments.');
  const plan = obj(obj(config.agent).plan);
  const agent = { ...obj(config.agent), plan: { ...plan, permission: { ...obj(plan.permission), ...READ_ONLY } } };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, agent }) };
}
