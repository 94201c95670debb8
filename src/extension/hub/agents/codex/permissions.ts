// The sandbox of a thread: as Codex would choose it, and never wider.
import { isDeepStrictEqual } from 'node:util';
import { isObject, type Json, obj, str, strings } from '../../../protocol/json.ts';

export const READ_ONLY = ':read-only';
/** Stands in for that where the person's own profile denies some files, which the built-in one would allow again. */
export const OWN_READ_ONLY = 'muster-read-only';

/**
 * What Codex would choose in a folder that it has not been told to trust, as fields of `thread/settings/update`.
 * Undefined is read-only, which is also the answer where two layers of configuration disagree.
 */
export function untrustedSandbox(config: Json, origins: Json): Json | undefined {
  const { default_permissions: profile, sandbox_mode: mode } = config;
  if (profile && mode && !isDeepStrictEqual(origins.default_permissions, origins.sandbox_mode)) return undefined;
  if (profile) return { permissions: profile };
  if (mode === 'danger-full-access') return { permissions: ':danger-full-access' };
  if (mode !== 'workspace-write') return undefined;
  const options = obj(config.sandbox_workspace_write);
  const sandboxPolicy = {
    type: 'workspaceWrite',
    writableRoots: strings(options.writable_roots),
    networkAccess: options.network_access === true,
    excludeTmpdirEnvVar: options.exclude_tmpdir_env_var === true,
    excludeSlashTmp: options.exclude_slash_tmp === true,
  };
  return { sandboxPolicy };
}

function denialsIn(rules: Json): Json {
  const kept = Object.entries(rules).flatMap(([name, rule]): [string, unknown][] => {
    const inner = isObject(rule) && denialsIn(rule);
    if (inner) return Object.keys(inner).length ? [[name, inner]] : [];
    return rule === 'deny' || rule === 'none' ? [[name, rule]] : [];
  });
  return Object.fromEntries(kept);
}

/** The definition of `OWN_READ_ONLY`, if the default profile, or one that it extends, denies anything. */
export function readOnlyProfile(config: Json): Json | undefined {
  const profiles = obj(config.permissions);
  const filesystem: Json = {};
  const seen = new Set<string>();
  for (let id = str(config.default_permissions); id && !seen.has(id); id = str(obj(profiles[id]).extends)) {
    seen.add(id);
    for (const [name, rule] of Object.entries(denialsIn(obj(obj(profiles[id]).filesystem))))
      filesystem[name] = isObject(rule) && filesystem[name] !== 'deny' ? { ...obj(filesystem[name]), ...rule } : 'deny';
  }
  return Object.keys(filesystem).length ? { extends: READ_ONLY, filesystem } : undefined;
}

/** A profile as the value of a `-c` flag. */
export const inlineToml = (value: unknown): string =>
  isObject(value)
    ? `{${Object.entries(value)
        .map(([name, field]) => `${JSON.stringify(name)}=${inlineToml(field)}`)
        .join(',')}}`
    : JSON.stringify(value);

/** The flags that give a terminal the permissions that a thread had. Where those are not known, it may only read. */
export function permissionArgs({ mode = READ_ONLY, approval = 'on-request' }: Record<string, string>): string[] {
  const policy = approval === 'auto_review' ? 'on-request' : approval;
  const settings = {
    default_permissions: mode,
    approval_policy: policy,
    ...(approval === policy && { approvals_reviewer: 'user' }),
  };
  return Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${inlineToml(value)}`]);
}
