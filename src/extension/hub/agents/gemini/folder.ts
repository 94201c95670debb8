import { hash } from 'node:crypto';
import { baseName } from '../../../protocol/text.ts';
import { type ByteSource, readRange } from '../../base/source.ts';
import { under } from '../../base/paths.ts';

const LOOK_BYTES = 256 * 1024;

/** Every full path in a JSON text, and every folder above each. */
function foldersIn(json: string): string[] {
  const paths = json.match(/(?<=")(?:\/|[A-Za-z]:\\\\)(?:[^"\\\n]|\\\\){1,500}(?=")/g) ?? [];
  return [...new Set(paths)].flatMap((escaped) => {
    const path = escaped.replaceAll('\\\\', '\\');
    return Array.from(path.matchAll(/[\\/]|$/g), ({ index }) => path.slice(0, index));
  });
}

/**
 * The folder that a chat was held in. Older versions kept only its SHA-256, as the name of the chat's directory, so it
 * is looked for among the paths that Gemini's files mention. A folder that is not found gets a path that does not exist.
 */
export async function folderOf(source: ByteSource, chat: string): Promise<string | undefined> {
  const directory = under(chat, '../..');
  const recorded = (await readRange(source, under(directory, '.project_root'), 0, 4096)).toString().trim();
  const digest = baseName(directory);
  if (recorded || !/^[\da-f]{64}$/.test(digest)) return recorded || undefined;
  const files = [...['projects.json', 'trustedFolders.json'].map((name) => under(directory, '../..', name)), chat];
  const texts = await source.read(files.map((path) => ({ path, start: 0, length: LOOK_BYTES })));
  return (
    foldersIn(texts.join('\n')).find((folder) => hash('sha256', folder) === digest) ??
    under(directory, 'Unknown folder')
  );
}
