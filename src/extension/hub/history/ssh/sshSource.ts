// A host's files, through find, stat, head and tail. Nothing is written there.
import type { ByteRange, ByteSource, FileInfo, Grepped, Root } from '../../base/source.ts';
import { LineSplitter } from '../files/lines.ts';
import { quoted } from './ssh.ts';

const POLL_MS = 3000;
const RECORDS_POLL_MS = 1250;
/** Ranges of one file that lie this close together are fetched as one. */
const GAP_BYTES = 32 * 1024;
const GREP_BYTES = 4 * 1024 * 1024;
const PROCESS = /^\/proc\/\w+\/stat$/;
const LISTING_BYTES = 32 * 1024 * 1024;
const LINE_BYTES = 8192;
const DESCRIBE = 'stat -L "$flag" "$format"';
const UNREADABLE = 'unreadable';

type Run = (script: string, most: number) => Promise<Buffer>;

/** Stands for an agent's folder on a host, which only that host's shell can work out. */
export const homeOnHost = ({ variable, folder }: { variable: string; folder: string }): string =>
  `/$${variable}/${folder}`;

/** A path as a word of the host's shell. */
export function word(path: string): string {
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

/** Prints a range. The shell reads a process's one line by itself, which spares the host a process. */
function reading({ path, start, length }: ByteRange): string {
  if (PROCESS.test(path)) return `IFS= read -r line <${path} && printf %s "$line"`;
  return start ? `tail -c +${start + 1} <${word(path)} | head -c ${length}` : `head -c ${length} <${word(path)}`;
}

/** For each range, the larger one that it is fetched with. */
function joined(ranges: ByteRange[]): Map<ByteRange, ByteRange> {
  const wholes = new Map<ByteRange, ByteRange>();
  for (const ofFile of Map.groupBy(ranges, ({ path }) => path).values()) {
    let whole: ByteRange | undefined;
    for (const range of ofFile.toSorted((a, b) => a.start - b.start)) {
      if (!whole || range.start > whole.start + whole.length + GAP_BYTES) whole = { ...range };
      whole.length = Math.max(whole.length, range.start + range.length - whole.start);
      wholes.set(range, whole);
    }
  }
  return wholes;
}

/** The end of a path, which reads the same once the host's shell has worked out its beginning. */
const endOf = (path: string): string => path.split('/').slice(-2).join('/');

async function grep(run: Run, paths: string[], needles: string[][]): Promise<Grepped> {
  const [first, ...others] = needles.map(
    (spellings) => `grep -aiF ${spellings.map((each) => `-e ${quoted(each)}`).join(' ')}`,
  );
  const steps = [`${first} -H -- ${paths.map(word).join(' ')}`, ...others, `head -c ${GREP_BYTES}`];
  const [output, known] = [await run(steps.join(' | '), GREP_BYTES), new Map(paths.map((path) => [endOf(path), path]))];
  const lines: Grepped['lines'] = [];
  new LineSplitter((line) => {
    const colon = line?.indexOf(':{') ?? -1;
    const path = line && colon > 0 && known.get(endOf(line.toString('utf8', 0, colon)));
    if (path) lines.push({ path, line: line.subarray(colon + 1) });
  }).push(output);
  return { lines, cut: output.length === GREP_BYTES };
}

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
    async read(ranges) {
      const wholes = joined(ranges);
      const fetched = new Map([...new Set(wholes.values())].map((whole) => [whole, run(reading(whole), whole.length)]));
      return Promise.all(
        ranges.map(async (range) => {
          const start = range.start - wholes.get(range)!.start;
          return (await fetched.get(wholes.get(range)!)!).subarray(start, start + range.length);
        }),
      );
    },
    grep: (paths, needles) => grep(run, paths, needles),
    watch(root, changed) {
      // The host compares each look with the last, so that nothing is sent while nothing changes.
      const last = `last${++watches}`;
      // Records are read by the shell itself, and a folder that is not there starts no process either.
      const looking = root.records
        ? `now=; for file in ${word(root.path)}/*${root.records}; do line=; IFS= read -r line <"$file"; now=$now$file$line; done`
        : `now=; [ ! -d ${word(root.path)} ] || now=$(${find(root, '-cmin -2')})`;
      const telling = root.records ? 'echo changed' : `printf '%s\\n' "$now"`;
      const script = `${looking}; [ "$now" = "$${last}" ] || ${telling}; ${last}=$now`;
      let seen = new Set<string>();
      let stopped = false;
      const look = async (): Promise<void> => {
        const recent = await lines(script).catch(() => []);
        if (stopped) return;
        if (root.records && recent[0]) changed();
        for (const { path } of filesIn(
          root,
          recent.filter((line) => !seen.has(line)),
        ))
          changed(path);
        if (recent.length > 1) seen = new Set(recent);
        timer.refresh();
      };
      const timer = setTimeout(() => void look(), root.records ? RECORDS_POLL_MS : POLL_MS);
      return {
        stop() {
          stopped = true;
          clearTimeout(timer);
        },
      };
    },
  };
}
