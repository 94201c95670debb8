// A repository's commands and its .env files. A value gets here only as the answer to one of the editor's dialogs.
import type { CommandKind, RepositorySettings } from '../../../protocol/worktrees.ts';
import { Git } from '../../base/git/run.ts';
import { statusOf } from '../../base/git/status.ts';
import type { Caller } from '../../sessions/trust.ts';
import { envFilesAmong, type Included, includedIn } from './include.ts';
import { Cancelled } from './outcome.ts';
import type { WorktreeRecords } from './records.ts';
import { suggest } from './suggest.ts';

const SUBJECTS = { setup: 'the setup', check: 'the check', copiesEnv: 'the .env files' };

export class Settings {
  /** The open dialogs, so that ten sessions that start together ask once. */
  private readonly asking = new Map<string, Promise<void>>();

  constructor(private readonly records: WorktreeRecords) {}

  /** The approved command, or ''. The first time, a person is offered one. */
  async command(project: string, kind: CommandKind, { dialogs }: Caller): Promise<string> {
    await this.offerOnce(project, kind, async () => {
      const proposal = dialogs && (await suggest(project, kind));
      return proposal ? dialogs.approveCommand(project, kind, proposal, false) : undefined;
    });
    return this.records.choices(project)[kind] ?? '';
  }

  /** Which of a checkout's ignored files go into a new one. */
  async included(project: string, source: string, ignored: string[], { dialogs }: Caller): Promise<Included> {
    const [named, found] = [await includedIn(source, ignored), envFilesAmong(ignored)];
    if (named || !found.length) return named ?? { names: [] };
    await this.offerOnce(project, 'copiesEnv', async () => dialogs?.confirmCopy(project, found));
    return { names: this.records.choices(project).copiesEnv ? found : [] };
  }

  /** Asks all that a repository's first worktree would, so that a cancel can stop many sessions before any is added. */
  async askAhead(project: string, caller: Caller): Promise<void> {
    const { ignored } = await statusOf(new Git(project, caller.context.env));
    await this.included(project, project, ignored, caller);
    await this.command(project, 'setup', caller);
  }

  async change(project: string, which: keyof RepositorySettings, { dialogs, context }: Caller): Promise<void> {
    if (which === 'copiesEnv') {
      const { ignored } = await statusOf(new Git(project, context.env));
      if (await includedIn(project, ignored))
        throw new Error('This repository has a .worktreeinclude, which decides what is copied.');
      const copiesEnv = await dialogs!.confirmCopy(project, envFilesAmong(ignored));
      return copiesEnv === null ? undefined : this.records.choose(project, { copiesEnv });
    }
    const proposal = this.records.choices(project)[which] || (await suggest(project, which));
    const approved = await dialogs!.approveCommand(project, which, proposal, true);
    if (approved !== null) this.records.choose(project, { [which]: approved });
  }

  /** `ask` gives undefined if there is nothing or nobody to ask. Throws if the person cancels, or their window closes. */
  private async offerOnce(
    project: string,
    which: keyof RepositorySettings,
    ask: () => Promise<unknown>,
  ): Promise<void> {
    if (this.records.choices(project)[which] !== undefined) return;
    const id = `${which} ${project}`;
    const store = (answer: unknown): void => {
      if (answer === null) throw new Cancelled(`The question about ${SUBJECTS[which]} was not answered.`);
      if (answer !== undefined) this.records.choose(project, { [which]: answer });
    };
    if (!this.asking.has(id))
      this.asking.set(
        id,
        ask()
          .catch(() => null)
          .then(store)
          .finally(() => this.asking.delete(id)),
      );
    await this.asking.get(id);
  }
}
