// Edits as OpenAI's models write them, in whichever agent.
import type { FileEdit, ToolCall } from '../../protocol/message.ts';
import { count } from '../../protocol/text.ts';
import { parseHunks } from './content.ts';

export function editCall(edits: FileEdit[]): ToolCall {
  const path = edits.length === 1 ? edits[0]?.path : undefined;
  return {
    tool: 'edit',
    name: 'Edit',
    text: path ?? (edits.length ? count(edits.length, 'file') : 'a patch'),
    path,
    edits,
  };
}

/** The format of `apply_patch`, which has no line numbers. */
export function patchCall(patch: string): ToolCall {
  const sections = patch
    .split(/^\*\*\* End Patch/m)[0]!
    .split(/^\*\*\* (?=(?:Add|Update|Delete) File: )/m)
    .slice(1);
  const edits = sections.map((section): FileEdit => {
    const [head = '', verb = '', path = ''] = /^(\w+) File: (.*)\n?/.exec(section) ?? [];
    const change = verb.toLowerCase() as FileEdit['change'];
    return {
      path,
      change,
      hunks: parseHunks(section.slice(head.length)),
      movedTo: /^\*\*\* Move to: (.*)/m.exec(section)?.[1],
    };
  });
  return { ...editCall(edits), input: edits.length ? undefined : patch };
}
