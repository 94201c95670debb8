import type { Holder } from '../history/liveness.ts';

const SHELLS =
  /^-?(sh|bash|zsh|fish|dash|login|sudo|env|node|MainThread|codex|claude|copilot|opencode|pwsh|powershell|cmd)(\.exe)?$/;

/** Exactly where a process is, in words. */
export function whereIs({ lineage, kind }: Holder): string {
  const [process, ...ancestors] = lineage;
  const host = ancestors.find(({ name }) => !SHELLS.test(name))?.name.replace(/: server$/, '');
  const details = [`process ${process?.pid}`, process?.tty, kind === 'terminal' && host && `under ${host}`]
    .filter(Boolean)
    .join(', ');
  return `${{ terminal: 'a terminal', daemon: "the agent's daemon", headless: 'another program' }[kind]} (${details})`;
}
