import assert from 'node:assert/strict';
import fs from 'node:fs';
import { useSandbox } from '../support/fixture.ts';
import { work } from '../support/working.ts';
import { commit, worktreeTools } from '../support/worktrees.ts';

describe('The changes of a turn that merges, picks or pops', () => {
  const t = useSandbox();
  const read = (name: string) => fs.readFileSync(t.inProject(name), 'utf8');

  /** A new session in `folder`, once Muster knows the worktree's base. */
  async function beside(worktree: string, folder = worktree) {
    const client = await t.connect();
    await worktreeTools(t).rowWhere(client, worktree, (row) => row.base);
    return client.blank('claude', folder);
  }
  /** Runs a command as a turn, and returns that turn's scope. */
  async function turnOf(page, command: string) {
    return { turnId: await work(page, `@run ${command}`) };
  }
  const creditsIn = async (page, scope) =>
    (await page.act('previewUndo', { scope })).files.map(({ path: name, by, merged }) => [name, by ?? merged]);

  it('leave out what a merge of the base brought, so that an undo and a landing cannot take that back', async () => {
    const { sh, add } = worktreeTools(t);
    sh(commit('seq 9 > both; echo 1 > theirs; seq 20 30 > old'));
    const folder = add('one', commit('sed -i s/9/mine/ both; git mv old new'));
    sh(commit('sed -i s/1/main/ both; echo 2 > theirs; echo main >> old'));
    const page = await beside(folder);
    const scope = await turnOf(page, 'git merge -q --no-edit main');
    assert.deepEqual(await creditsIn(page, scope), [
      ['both', true],
      ['new', true],
      ['theirs', 'came from main'],
    ]);
    assert.match((await page.act('undo', { scope })).reason, /both, new may be someone else's work/);
    await page.client.hub.land([{ path: folder }]);
    assert.deepEqual([read('theirs'), read('both').match(/[a-z]+/g)], ['2\n', ['main', 'mine']]);
    assert.match(read('new'), /main/);
  });

  it('are not undone unasked where the turn picked from the base, or resolved what a stash left', async () => {
    const { sh, add } = worktreeTools(t);
    sh('echo 1 > both; git add .; git commit -qm One');
    const folder = add('one', 'true');
    sh('echo main > both; git commit -qam Two');
    const page = await beside(folder);
    const credits = async (command: string) => creditsIn(page, await turnOf(page, command));
    sh('echo mine > both; git stash -q', folder);
    assert.deepEqual(await credits('git cherry-pick -x main'), [['both', 'came from main']]);
    sh('git stash pop || true', folder);
    assert.deepEqual(await credits('echo resolved > both && git add both'), [['both', true]]);
  });

  it("are not undone unasked where the turn popped the person's stash or picked a commit, and are after an amend", async () => {
    const { sh } = worktreeTools(t);
    sh('git checkout -qb theirs; touch picked; git add .; git commit -qm Theirs --date 2020-01-01T00:00');
    sh('git checkout -q main; git commit -q --allow-empty -m Mine --date 2021-01-01T00:00');
    sh('echo mine >> README.md; echo mine > untracked; git stash -qu');
    const page = await (await t.connect()).blank('claude');
    const credits = async (command: string) => creditsIn(page, await turnOf(page, command));
    assert.deepEqual(await credits('git stash pop -q && touch own'), [
      ['README.md', true],
      ['own', true],
      ['untracked', true],
    ]);
    assert.deepEqual(await credits('git stash -qu && git stash pop -q && echo 1 > own'), [['own', undefined]]);
    assert.deepEqual(await credits('echo 2 > own && git add . && git commit -q --amend --no-edit'), [
      ['own', undefined],
    ]);
    assert.deepEqual(await credits('git cherry-pick theirs'), [['picked', true]]);
    sh('echo more >> README.md; git stash -q; git mv README.md renamed; git commit -qm Rename');
    assert.deepEqual(await credits('git stash pop -q && echo 3 > own'), [
      ['own', true],
      ['renamed', true],
    ]);
  });

  it('are not undone unasked wherever popped work has gone, and are beside the pop of another worktree', async () => {
    const { sh, add } = worktreeTools(t);
    sh(commit('mkdir dir; seq 40 > dir/kept'));
    const other = add('other', 'echo theirs > unrelated');
    const page = await (await t.connect()).blank('claude');
    const credits = async (command: string) => creditsIn(page, await turnOf(page, command));
    sh('echo mine > new; git stash -qu');
    assert.deepEqual(await credits('git stash pop -q && mv new moved'), [['moved', true]]);
    sh('echo mine > newer; git stash -qu');
    assert.deepEqual(await credits('git checkout -qb fix && git stash pop -q && rm moved && mv newer away'), [
      ['away', true],
    ]);
    sh('echo lent > lent; git stash -qu -- lent', other);
    assert.deepEqual(await credits('git stash pop -q && mv lent borrowed'), [['borrowed', true]]);
    sh('echo lent > notes; git stash -qu -- notes; echo new > notes', other);
    assert.deepEqual(await credits('git stash pop -q && mv notes filed'), [['filed', true]]);
    sh('echo changed >> README.md; git stash -qu', other);
    // The person pops it while the turn runs, so no command of the turn says so.
    const person = t.sandbox.write('person.sh', `git -C ${other} stash pop -q`);
    assert.deepEqual(await credits(`sh ${person} && touch own`), [['own', undefined]]);
    sh('git checkout -q README.md', other);
    assert.deepEqual(await credits('git stash -qu && git stash pop -q && echo 1 > own'), [['own', undefined]]);
    assert.deepEqual(await credits(`git -C ${other} stash -qu -- notes && git stash pop -q`), [['notes', true]]);
    sh('echo lent > last', other);
    const clears = `git -C ${other} stash -qu -- last && git stash apply -q && git stash clear`;
    assert.deepEqual(await credits(clears), [['last', true]]);
    sh('rm unrelated; echo mine > dir/new; git add .; git stash -q', other);
    sh('git mv dir folder; git commit -qm Rename');
    assert.deepEqual(await credits('git -c merge.directoryRenames=true stash pop -q'), [['folder/new', true]]);
  });

  it('are not undone unasked where the turn pulled, and are where it made its own commit', async () => {
    const { sh } = worktreeTools(t);
    sh('git checkout -qb theirs; touch pulled; git add .; GIT_COMMITTER_DATE=2020-01-01T00:00 git commit -qm Theirs');
    sh('git checkout -q main');
    const page = await (await t.connect()).blank('claude');
    const undone = async (command: string) => page.act('undo', { scope: await turnOf(page, command) });
    assert.equal((await undone('git pull -q . theirs')).outcome, 'refused');
    assert.deepEqual((await undone('git mv pulled moved && git commit -qm Mine')).files, ['moved']);
    await page.until(() => page.fields.undoNote?.includes('pulled, moved'));
  });

  for (const where of ['a worktree', 'the main checkout'])
    it(`leave out what a merge brought that stopped at a conflict, in ${where}`, async () => {
      const { sh, add } = worktreeTools(t);
      sh(commit('echo 1 > both'));
      const linked = add('one', commit('echo one > both; echo 1 > from-one'));
      sh(commit('echo main > both; echo 1 > from-main'));
      const [folder, other, theirs] =
        where === 'a worktree'
          ? [linked, 'main', ['from-main', 'came from main']]
          : [t.sandbox.project, sh('git branch --show-current', linked), ['from-one', 'came from a merge']];
      const page = await beside(linked, folder);
      const credits = async (command: string) => creditsIn(page, await turnOf(page, command));
      assert.deepEqual(await credits(`git merge ${other}`), [['both', true], theirs]);
      assert.deepEqual(await credits('echo resolved > both && git commit -qam Merged'), [['both', true]]);
    });
});
