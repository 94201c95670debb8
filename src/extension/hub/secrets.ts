// Finds credentials in text that is about to leave its conversation.
import { lintSource } from '@secretlint/core';
import { secretLintProfiler } from '@secretlint/profiler';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { strings } from '../protocol/json.ts';
import { MASK } from '../protocol/text.ts';

// The profiler would keep a record of every check for good.
secretLintProfiler.setEnabled(false);

/** Without the rule that lets a comment in the text turn the others off. The option adds AWS's key ids. */
const config = {
  rules: rules
    .filter(({ meta }) => !meta.id.endsWith('filter-comments'))
    .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } })),
};

/** Secretlint knows providers' own formats. These find a secret by what stands before it, in their first group. */
const BY_POSITION = [
  // A setting, as in a .env file or on a command line. A reference to another variable is no secret.
  /\b[A-Z\d_]{0,60}(?:SECRET|TOKEN|PASSWORD|PASSWD|_PASS|_KEY|APIKEY|CREDENTIALS?)(?:_[A-Z\d_]{1,40})?=(?:"([^"$\n][^"\n]{3,})"|'([^'\n]{4,})'|([^\s"'`$<{][^\s"'`]{3,}))/dg,
  // In any other spelling, a value counts only if it has a digit and does not go on as code would.
  /(?:secret|token|password|passwd|(?:api|access|secret)[_-]?key)["']?[ \t]?[:=][ \t]?(?=[^\s]{0,200}\d)(?:["']([^\s"'$<{][^\s"']{7,})["']|([\w+/@!#%^*~-][\w+/@!#%^*~=-]{7,})(?=[\s"'`&]|\.?$))/dgim,
  /\bcurl\b[^\n]{0,300}? (?:-u|--user)[= ]["']?[^\s:]{1,100}:([^\s"'`$<{][^\s"'`]{2,})/dg,
  /\b(?:mysql|mariadb)\w*\b[^\n]{0,300}? -p["']?([^\s"'`$<{][^\s"'`]{2,})/dg,
  /--(?:password|token|api-key|secret)[= ]([^\s"'`$<{-][^\s"'`]{7,})/dg,
  /\b(?:Bearer|Authorization: Basic) ((?=[\w.~+/-]{0,200}[\d=])[\w.~+/-]{16,}=*)/dg,
  /:\/\/[^\s:/@]{0,100}:([^\s/@$<{]{3,200})@/dg,
  /\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})/dg,
];

type Report = Awaited<ReturnType<typeof lintSource>>['messages'][number];

/** Texts are checked together, since each check has a cost of its own. No rule matches across this. */
const BETWEEN = '\n\0\n';

/** Some rules give a range that has the secret's length and begins at its name. Their report also quotes the secret. */
function rangeOf({ range: [from, to], data = {} }: Report, content: string): [number, number] {
  const secret = strings(Object.values(data)).find(({ length }) => length === to - from);
  const at = secret ? Math.max(from, content.indexOf(secret, from)) : from;
  return [at, at + to - from];
}

export async function maskAll(texts: string[]): Promise<string[]> {
  const content = texts.join(BETWEEN);
  const { messages } = await lintSource({
    source: { content, filePath: 'text', contentType: 'text' },
    options: { config, noPhysicFilePath: true },
  });
  const byPosition = BY_POSITION.flatMap((pattern) =>
    Array.from(content.matchAll(pattern), ({ indices }) => indices!.slice(1).find(Boolean)!),
  );
  const ranges = [...messages.map((report) => rangeOf(report, content)), ...byPosition].toSorted(([a], [b]) => a - b);
  let [start, next] = [0, 0];
  return texts.map((text) => {
    const end = start + text.length;
    let [masked, at] = ['', start];
    for (; next < ranges.length && ranges[next]![0] < end; next++) {
      const [from, to] = ranges[next]!;
      if (from >= at) masked += content.slice(at, from) + MASK;
      at = Math.max(at, Math.min(to, end));
    }
    start = end + BETWEEN.length;
    return masked + content.slice(at, end);
  });
}
