import { findCode, run } from './lib/programs.ts';
import { packageExtension } from './lib/vsix.ts';

const vsix = await packageExtension();
const code = findCode();
if (!code)
  throw new Error(
    `VS Code's "code" command is not on PATH. In VS Code, run "Extensions: Install from VSIX…" and choose ${vsix}`,
  );
run(code, ['--install-extension', vsix, '--force']);
