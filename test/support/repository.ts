// A real repository in a throwaway folder, and ways to read all that is in it.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** Every file under a folder, as its mode and its bytes or its link. `skips` is a name to leave out at any depth. */
export function filesUnder(folder: string, skips = '.git'): Record<string, string> {
  const entries = fs.readdirSync(folder, { recursive: true, withFileTypes: true });
  return Object.fromEntries(
    entries.flatMap((entry) => {
      const file = path.join(entry.parentPath, entry.name);
      const name = path.relative(folder, file);
      if (entry.isDirectory() || name.split('/').includes(skips)) return [];
      const mode = (fs.lstatSync(file).mode & 0o777).toString(8);
      return [
        [name, entry.isSymbolicLink() ? `-> ${fs.readlinkSync(file)}` : `${mode} ${fs.readFileSync(file, 'latin1')}`],
      ];
    }),
  );
}

export class Repository {
  readonly home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'mst-')));
  readonly root = path.join(this.home, 'repository');
  readonly env = { PATH: process.env.PATH!, HOME: this.home, GIT_CONFIG_NOSYSTEM: '1' };

  constructor() {
    fs.writeFileSync(
      path.join(this.home, '.gitconfig'),
      '[user]\nname=Test\nemail=test@example.invalid\n[init]\ndefaultBranch=main\n[gc]\nauto=0\n',
    );
    fs.mkdirSync(this.root);
    this.sh('git init -q');
  }

  sh(command: string): string {
    return execFileSync('sh', ['-ec', command], { cwd: this.root, env: this.env, encoding: 'utf8', stdio: 'pipe' });
  }

  write(files: Record<string, string | Buffer>): this {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(this.root, name)), { recursive: true });
      fs.writeFileSync(path.join(this.root, name), content);
    }
    return this;
  }

  read(name: string): string {
    return fs.readFileSync(path.join(this.root, name), 'utf8');
  }

  commit(): void {
    this.sh('git add -A && git commit -q --allow-empty -m commit');
  }

  files(): Record<string, string> {
    return filesUnder(this.root);
  }

  dispose(): void {
    fs.rmSync(this.home, { recursive: true, force: true });
  }
}
