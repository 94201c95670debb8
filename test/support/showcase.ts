import { ClaudeFile } from './transcripts.ts';

export const HOSTILE =
  '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script> [quit](command:workbench.action.closeAllEditors) ![i](http://127.0.0.1:9/beacon.png) $(bug)';

/** A conversation with one of every kind of card. */
export function showcase(cwd: string): ClaudeFile {
  const file = new ClaudeFile(cwd);
  file.user('Every kind of card');
  file.block({ type: 'thinking', thinking: 'Where to begin?' });
  for (const name of ['a', 'b']) file.tool('Read', { file_path: `${cwd}/${name}.js` }, `contents of ${name}`);
  file.tool('Grep', { pattern: 'total' }, 'a.js:1');
  file.tool('TodoWrite', {
    todos: [
      { content: 'Find it', status: 'completed' },
      { content: 'Fix it', status: 'in_progress' },
      { content: 'Test it', status: 'pending' },
    ],
  });
  file.tool(
    'Bash',
    { command: 'npm test' },
    `Exit code 1\n\u001b[32m✔ adds\u001b[0m\n\u001b[31m✖ rounds\u001b[0m\n${'line\n'.repeat(2000)}the very end`,
    undefined,
    true,
  );
  file.tool('Edit', { file_path: `${cwd}/a.js` }, 'ok', {
    filePath: `${cwd}/a.js`,
    structuredPatch: [{ oldStart: 8, newStart: 8, lines: [' const a = 1;', '-return a;', '+return round(a);'] }],
  });
  file.tool('mcp__tracker__search', { query: HOSTILE }, HOSTILE);
  file.compact();
  file.assistant('API Error: 529 Overloaded', { isApiErrorMessage: true });
  file.turn(
    HOSTILE,
    `${HOSTILE}\n\n## Result\n\n| Name | Cents |\n|---|--:|\n| a | 849 |\n\n- [x] Done\n- [ ] Open\n\n\`\`\`js\nconst total = round(1); // cents\n\`\`\``,
  );
  return file;
}
