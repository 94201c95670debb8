// Finds credentials in text that is about to leave its conversation.
import { lintSource } from '@secretlint/core';
import { secretLintProfiler } from '@secretlint/profiler';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { strings } from '../../../protocol/json.ts';
import { MASK } from '../../../protocol/text.ts';
import { type Range, secretPlaces } from './places.ts';

// The profiler would keep a record of every check for good.
secretLintProfiler.setEnabled(false);

/** Without the rule that lets a comment in the text turn the others off. The option adds AWS's key ids. */
const config = {
  rules: rules
    .filter(({ meta }) => !meta.id.endsWith('filter-comments'))
    .map((rule) => ({ id: rule.meta.id, rule, options: { enableIDScanRule: true } })),
};

type Report = Awaited<ReturnType<typeof lintSource>>['messages'][number];

/** Texts are checked together, since each check has a cost of its own. No rule matches across this. */
const BETWEEN = '\n\0\n';

/** Some rules give a range that has the secret's length and begins at its name. Their report also quotes the secret. */
function rangeOf({ range: [from, to], data = {} }: Report, content: string): Range {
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
  const ranges = [...messages.map((report) => rangeOf(report, content)), ...secretPlaces(content)].toSorted(
    ([a], [b]) => a - b,
  );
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
