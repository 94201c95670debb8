// A host's files, through find, stat, head and tail. Nothing is written there.
import type { ByteSource, FileInfo, Root } from '../../base/source.ts';
import { quoted } from './shell.ts';

export const POLL_MS = 3000;
const LISTING_BYTES = 32 * 1024 * 1024;
const LINE_BYTES = 8192;
const DESCRIBE = 'stat -L "$flag" "$format"';
const UNREADABLE = 'unreadable';

type Run = (script: string, most: number) => Promise<Buffer>;

/** Stands for an agent's folder on a host, which only that host's shell can work out. */
export const homeOnHost = ({ variable, folder }: { variable: string; folder: string }): string =>
  `/$${variable}/${folder}`;

function word(path: string): string {
  const [, variable, folder, rest = ''] = /^\/\$([A-Z_]+)\/(\.\w+)(\/.*)?$/s.exec(path) ?? [];
  return variable ? `"\${${variable}:-$HOME/${folder}}"${quoted(rest)}` : quoted(path);
}

function parseFile(line: string, pathOf: (name: string) => string): FileInfo | undefined {
  const [, size, seconds, inode, name] = /^(\d{1,15}) (\d{1,12}) (\d+) (.+)/.exec(line) ?? [];
  return name
    ? { path: pathOf(name), size: Number(size), mtime: Number(seconds) * 1000, inode: Number(inode) }
    : undefined;
}

const find = ({ path, depth }: Root, test = ''): string =>
  `[ ! -d ${word(path)} ] || (cd ${word(path)} && find . -maxdepth ${depth + 1} -type f ${test} -exec ${DESCRIBE} {} +) || echo ${UNREADABLE}`;

const filesIn = ({ path }: Root, lines: string[]): FileInfo[] =>
  lines
    .flatMap((line) => parseFile(line, (name) => path + name.slice(1)) ?? [])
    .filter((file) => !file.path.includes('/../'));

export function sshSource(run: Run): ByteSource {
  let watches = 0;
  const listings = new Map<string, { name: string; lines: string[] }>();
  const lines = async (script: string): Promise<string[]> => (await run(script, LISTING_BYTES)).toString().split('\n');
  return {
    async list(root) {
      // As in `watch`, a listing that the host has already sent on this connection is not sent again.
      if (!listings.has(root.path)) listings.set(root.path, { name: `listed${listings.size}`, lines: [] });
      const last = listings.get(root.path)!;
      const sent = await lines(
        `now=$(echo new; ${find(root)}); [ "$now" = "$${last.name}" ] || printf '%s\\n' "$now"; ${last.name}=$now`,
      );
      const listed = (last.lines = sent[0] ? sent : last.lines);
      return {
        files: filesIn(root, listed),
        problems: listed.includes(UNREADABLE)
          ? [`Some of ${root.path.replace(/^\/[^/]*/, '~')} could not be read.`]
          : [],
      };
    },
    stat: (paths) =>
      Promise.all(
        paths.map(async (path) =>
          parseFile((await run(`${DESCRIBE} -- ${word(path)}`, LINE_BYTES)).toString(), () => path),
        ),
      ),
    read: (ranges) =>
      Promise.all(
        ranges.map(({ path, start, length }) =>
          run(
            start ? `tail -c +${start + 1} <${word(path)} | head -c ${length}` : `head -c ${length} <${word(path)}`,
            length,
          ),
        ),
      ),
    watch(root, changed) {
      // The host compares each look with the last, so that nothing is sent while nothing changes.
      const last = `last${++watches}`;
      const script = `now=$(${find(root, '-cmin -2')}); [ "$now" = "$${last}" ] || printf '%s\\n' "$now"; ${last}=$now`;
      let seen = new Set<string>();
      let stopped = false;
      const look = async (): Promise<void> => {
        const recent = await lines(script).catch(() => []);
        if (stopped) return;
        for (const { path } of filesIn(
          root,
          recent.filter((line) => !seen.has(line)),
        ))
          changed(path);
        if (recent.length > 1) seen = new Set(recent);
        timer.refresh();
      };
      const timer = setTimeout(() => void look(), POLL_MS);
      return {
        stop() {
          stopped = true;
          clearTimeout(timer);
        },
      };
    },
  };
}
