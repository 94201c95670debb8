import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { Folder } from '../../src/extension/hub/features/snapshots/folder.ts';
import { Snapshots } from '../../src/extension/hub/features/snapshots/snapshots.ts';
import { Store } from '../../src/extension/hub/features/snapshots/store.ts';
import { filesUnder, Repository } from '../support/repository.ts';
import { until } from '../support/until.ts';

const numbered = (count: number) => Array.from({ length: count }, (_, line) => `line ${line}\n`).join('');

describe('Snapshots', () => {
  let repo: Repository, store: Store, snapshots: Snapshots;
  let turns = 0;
  const open = () => (snapshots = new Snapshots((store = new Store(path.join(repo.home, 'store/snapshots.db')))));
  beforeEach(() => {
    repo = new Repository();
    open();
  });
  afterEach(() => {
    store.close();
    repo.dispose();
  });

  async function turn(work: string | (() => unknown)) {
    const id = `turn ${++turns}`;
    await snapshots.begin(id, repo.root, repo.env);
    if (typeof work === 'string') repo.sh(work);
    else work();
    const comparison = await snapshots.end(id, repo.env);
    await snapshots.record(id, repo.env, []);
    const files = await snapshots.ofTurn(id, repo.env);
    const lines = files.map(
      (file) => `${file.status} ${file.from ? `${file.from} to ` : ''}${file.path} +${file.added} -${file.removed}`,
    );
    return { id, lines, files, ...comparison };
  }
  const undo = (id: string, redo = false) => snapshots.undo([id], { redo }, []);

  /** Runs a turn, and checks that undo and redo give back every byte, also when done twice. */
  async function roundTrip(work: string | (() => unknown)) {
    const before = repo.files();
    const made = await turn(work);
    const after = repo.files();
    assert.notDeepEqual(after, before);
    for (const [redo, expected] of [
      [false, before],
      [false, before],
      [true, after],
      [true, after],
      [false, before],
    ] as const) {
      assert.deepEqual(undo(made.id, redo).conflicts, []);
      assert.deepEqual(repo.files(), expected);
    }
    return made;
  }

  it('see all that a shell did, give it back exactly, and leave no trace in the repository', async () => {
    repo.write({
      'a.txt': numbered(5),
      'old.txt': numbered(20),
      'run.sh': 'x\n',
      secret: 'key\n',
      swap: 'file\n',
      'image.png': randomBytes(99).fill(0, 0, 1),
    });
    repo.sh('ln -s a.txt link; chmod 600 secret; mkdir empty');
    repo.commit();
    repo.write({ untracked: 'only here\n', 'a.txt': `${numbered(5)}uncommitted\n` });
    repo.sh(
      'printf "#!/bin/sh\ntouch ../hooked\n" | tee .git/hooks/post-index-change > .git/hooks/reference-transaction; chmod +x .git/hooks/*; git config core.fsmonitor .git/hooks/post-index-change',
    );
    const git = filesUnder(path.join(repo.root, '.git'));
    const { lines } =
      await roundTrip(`echo more >> a.txt; mv old.txt new.txt; chmod +x run.sh; rm secret untracked swap link; ln -s run.sh link
      mkdir -p swap deep/er; echo in > swap/in; echo x > deep/er/file; echo y > empty/file; printf '\\0' >> image.png`);
    assert.deepEqual(lines, [
      'modified a.txt +1 -0',
      'added deep/er/file +1 -0',
      'added empty/file +1 -0',
      'modified image.png +0 -0',
      'modified link +1 -1',
      'renamed old.txt to new.txt +0 -0',
      'modified run.sh +0 -0',
      'deleted secret +0 -1',
      'deleted swap +0 -1',
      'added swap/in +1 -0',
      'deleted untracked +0 -1',
    ]);
    assert.deepEqual(filesUnder(path.join(repo.root, '.git')), git);
    assert.deepEqual(
      ['hooked', 'repository/deep'].filter((name) => fs.existsSync(path.join(repo.home, name))),
      [],
    );
  });

  it('give back line endings, encodings and filtered files that git itself would not', async () => {
    repo.sh(
      `git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'; git config filter.strip.clean 'grep -v output'`,
    );
    const files = {
      crlf: 'a\r\nb\r\n',
      mixed: 'a\r\nb\nc\r\n',
      'x.rot': 'abc\n',
      'x.nb': 'code\noutput\n',
      latin: Buffer.from('é\n', 'latin1'),
      'x.16': Buffer.from('\ufeffhé\r\n', 'utf16le'),
      hidden: 'a\n',
      local: 'a\n',
    };
    repo
      .write({
        ...files,
        '.gitattributes': '* text=auto\n*.rot filter=rot\n*.nb filter=strip\n*.16 text working-tree-encoding=UTF-16\n',
      })
      .commit();
    repo.sh(
      'git update-index --assume-unchanged hidden; git update-index --skip-worktree local; echo mine | tee -a hidden >> local',
    );
    assert.equal(repo.sh('git status --porcelain'), '');
    const { files: changed } = await roundTrip(`rm ${Object.keys(files).join(' ')}`);
    assert.equal(changed.length, 8);
    repo.write({ later: 'x\r\ny\n' }).commit();
    await roundTrip('echo z >> later; git commit -qam later');
  });

  it('take a file of Git LFS from its own store, and copy none that has not changed', async () => {
    const content = randomBytes(300_000);
    const oid = createHash('sha256').update(content).digest('hex');
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${content.length}\n`;
    repo.write({
      '.gitattributes': '*.bin filter=lfs\n',
      'a.bin': content,
      [`.git/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`]: content,
      '../pointer': pointer,
    });
    repo.sh('touch -d yesterday a.bin; git config filter.lfs.clean "cat > /dev/null; cat ../pointer"');
    repo.commit();
    await turn('echo x > other');
    store.flush();
    assert.ok(store.bytes < 100_000);
    await roundTrip('echo x >> a.bin');
  });

  it('work before the first commit, in mid-merge, and with odd names', async () => {
    const names = ['sp ace', 'new\nline', '-dash', 'tab\t"q"', ':(glob)*', 'ü/日本語', 'back\\slash', '__proto__'];
    const writeAll = (text: string) => () => names.forEach((name) => repo.write({ [name]: `${text} ${name}\n` }));
    writeAll('first')();
    assert.deepEqual(
      (await roundTrip(writeAll('second'))).files.map((file) => file.path),
      names.toSorted(),
    );
    assert.deepEqual((await turn('git add -A; git commit -qm first')).lines, []);
    await roundTrip(writeAll('third'));
    repo.sh(
      'git checkout -qb side; echo side > ./-dash; git commit -qam side; git checkout -q main; echo main > ./-dash; git commit -qam main; git merge side || true',
    );
    assert.deepEqual((await roundTrip('echo resolved > ./-dash')).lines, ['modified -dash +1 -5']);
    const garbled = Buffer.concat([Buffer.from(`${repo.root}/`), Buffer.from([0xff])]);
    const { lines, leftOut } = await turn(() => fs.writeFileSync(garbled, 'x'));
    assert.deepEqual([lines, leftOut], [[], ['\ufffd']]);
  });

  it('reach into submodules and nested repositories, but not into a worktree or beyond a sparse checkout', async () => {
    repo.write({ 'in/a': 'a\n', 'out/b': 'b\n', '../library/c': 'c\n' });
    repo.sh(
      '(cd ../library; git init -q; git add .; git commit -qm c); git -c protocol.file.allow=always submodule -q add ../library in/sub',
    );
    repo.commit();
    repo.sh('git checkout -qb other; echo 2 >> out/b; echo 2 >> in/a; git commit -qam other; git checkout -q main');
    repo.sh(
      'git sparse-checkout set in; git init -q in/nested; echo d > in/nested/d; git worktree add -q --detach in/tree',
    );
    assert.deepEqual((await roundTrip('echo more | tee -a in/sub/c >> in/nested/d')).lines, [
      'modified in/nested/d +1 -0',
      'modified in/sub/c +1 -0',
    ]);
    const { id, lines: deleted } = await turn('rm -r in/nested');
    undo(id);
    assert.deepEqual([deleted, repo.read('in/nested/d')], [['deleted in/nested/d +0 -1'], 'd\n']);
    const { lines, headMoved } = await turn('echo x > in/tree/x; git checkout -q other');
    assert.deepEqual([lines, headMoved], [['modified in/a +1 -0'], true]);
  });

  it('never delete a file that was only ignored, and do not report one as deleted that became ignored', async () => {
    repo.write({ '.gitignore': '.env\nbuild/\n', '.env': 'SECRET=1\n', 'build/out': 'x\n' }).commit();
    repo.write({ notes: 'mine\n' });
    const { lines, leftOut } = await roundTrip('echo notes > .gitignore');
    assert.deepEqual([lines, leftOut], [['modified .gitignore +1 -2'], ['.env', 'build/out']]);
    assert.ok(!fs.readFileSync(store.file).includes('SECRET'));
  });

  it('mark a file that was moved in from out of reach, and never open up a file that was made private', async () => {
    repo.write({ '.gitignore': '/app/.env\n', 'app/a': 'a\n', 'app/.env': 'SECRET\n', private: 'a\n' }).commit();
    await turn('chmod 600 private');
    await until(() => Date.now() - fs.statSync(path.join(repo.root, 'app/.env')).ctimeMs > 50);
    const { id, files } = await turn('mv app web; echo b >> private; echo new > web/new');
    assert.deepEqual(
      files.filter(({ movedIn }) => movedIn).map((file) => file.path),
      ['web/.env'],
    );
    snapshots.undo([id], { redo: false, paths: ['private'] }, []);
    assert.equal(repo.files().private, '600 a\n');
  });

  it('mark a file that was moved over another, name an ignored one that went, and clear an empty folder away', async () => {
    repo.write({ '.gitignore': '*.local\n', 'a.local': 'only copy\n', a: 'a\n', k: 'k\n' }).commit();
    await until(() => Date.now() - fs.statSync(path.join(repo.root, 'k')).ctimeMs > 50);
    const { id, files, leftOut } = await turn('mv a.local a; rm k; mkdir -p k/empty; touch k/f');
    assert.deepEqual([files.filter(({ movedIn }) => movedIn).map((file) => file.path), leftOut], [['a'], ['a.local']]);
    snapshots.undo([id], { redo: false, paths: ['k', 'k/f'] }, []);
    assert.equal(repo.read('k'), 'k\n');
  });

  it('say that a change was overwritten, and give it another version', async () => {
    repo.write({ a: '1\n' }).commit();
    const { id, files } = await turn('echo 2 > a');
    repo.sh('echo mine > a');
    const [[ofTurn], [ofSession]] = [
      await snapshots.ofTurn(id, repo.env),
      await snapshots.ofTurns(repo.root, [id], repo.env),
    ];
    assert.deepEqual([ofTurn.outdated, ofSession.outdated, ofTurn.version === files[0].version], [true, true, false]);
  });

  it('redo only what one undo took', async () => {
    repo.write({ a: 'a\n' }).commit();
    const ids = [(await turn('echo 1 >> a')).id, (await turn('echo 2 >> a')).id];
    undo(ids[1]);
    const undone = Date.now();
    const order = await until(() => Date.now() > undone + 1 && Date.now());
    snapshots.undo(ids, { redo: false }, []);
    snapshots.undo(ids, { redo: true, order }, []);
    assert.equal(repo.read('a'), 'a\n1\n');
  });

  it('see a rename that changes only case, on a disk that ignores case', async () => {
    repo.write({ 'Foo.ts': numbered(9) }).commit();
    const { lstatSync } = fs;
    const { lines } = await turn(() => {
      repo.sh('git mv Foo.ts foo.ts');
      fs.lstatSync = (file, options) => lstatSync(String(file).replace(/Foo\.ts$/, 'foo.ts'), options);
    }).finally(() => (fs.lstatSync = lstatSync));
    assert.deepEqual(lines, ['renamed Foo.ts to foo.ts +0 -0']);
  });

  it('outlive a restart, a rewritten history and git gc', async () => {
    repo.write({ a: numbered(9) }).commit();
    const { id } = await turn('sed -i s/line.2/agent/ a; git commit -qa --amend -m amended');
    repo.sh('git reflog expire --expire=now --all; git gc -q --prune=now; sed -i s/line.3/person/ a');
    store.close();
    open();
    snapshots.tidy([id], Date.now() + 1, Infinity);
    undo(id);
    assert.equal(repo.read('a'), numbered(9).replace('line 3', 'person'));
    assert.equal(repo.sh('git log --format=%s'), 'amended\n');
  });

  it('copy no file over the limit, and leave out a heap of untracked files rather than the whole turn', async () => {
    repo.write({ a: 'a\n' }).commit();
    repo.sh('truncate -s 5G huge; mkdir heap; for n in $(seq 25); do truncate -s 9M heap/$n; done');
    const { id, files, leftOut } = await turn('echo more | tee -a a >> huge');
    assert.deepEqual(
      [files.map((file) => [file.path, !!file.large]), leftOut],
      [
        [
          ['a', false],
          ['huge', true],
        ],
        ['heap/'],
      ],
    );
    assert.deepEqual(undo(id).files, ['a']);
    assert.ok(store.bytes < 100_000);
  });

  it('change nothing on a conflict, an unsaved file or a failed write, and never write through a symlink', async () => {
    repo.write({ a: 'a\n', b: 'b\n', 'dir/c': 'c\n', '../elsewhere/keep': '' }).commit();
    const { id } = await turn('echo agent | tee a > b; rm -r dir');
    repo.sh('echo person > a; ln -s ../elsewhere dir');
    const files = repo.files();
    assert.deepEqual(undo(id).conflicts, ['a']);
    assert.deepEqual(snapshots.undo([id], { redo: false, paths: ['b'] }, [path.join(repo.root, 'b')]).unsaved, ['b']);
    assert.throws(
      () => snapshots.undo([id], { redo: false, paths: ['b', 'dir/c'] }, []),
      /dir\/c could not be written.*no longer a folder/,
    );
    assert.deepEqual([repo.files(), snapshots.counts(id).undone], [files, 0]);
    snapshots.undo([id], { redo: false, paths: ['b'] }, []);
    assert.deepEqual([repo.read('a'), repo.read('b')], ['person\n', 'b\n']);
  });

  it('complete an undo that was cut short, and keep a file that has been edited since', async () => {
    repo.write({ a: 'a\n', b: 'b\n', c: 'c\n' }).commit();
    const { id } = await turn('echo agent | tee a b > c');
    // The second write stands for the kill: nothing is written or stored after it.
    const { write } = Folder.prototype;
    let writes = 0;
    Folder.prototype.write = function (...args) {
      if (++writes === 2) store.close();
      write.apply(this, args);
    };
    try {
      assert.throws(() => undo(id));
    } finally {
      Folder.prototype.write = write;
    }
    assert.deepEqual(
      ['a', 'b', 'c'].map((name) => repo.read(name)),
      ['agent\n', 'agent\n', 'c\n'],
    );
    repo.write({ a: 'person\n', '.muster-undo': 'half' });
    open();
    assert.deepEqual(
      [repo.files(), snapshots.counts(id).undone],
      [{ a: '644 person\n', b: '644 b\n', c: '644 c\n' }, 3],
    );
  });

  it("add up a session without the person's edits, and find the turn behind a line", async () => {
    repo.write({ a: numbered(9) }).commit();
    const first = await turn('sed -i s/line.1/first/ a; echo x > brief');
    repo.sh('sed -i "1i person" a');
    const second = await turn('sed -i s/line.7/second/ a; rm brief; mv a b');
    repo.sh('echo later >> b');
    const [file, ...others] = await snapshots.ofTurns(repo.root, [first.id, second.id], repo.env);
    assert.deepEqual(
      [file.from, file.path, file.added, file.removed, file.sides.present, others],
      ['a', 'b', 2, 2, true, []],
    );
    assert.equal(String(store.read(file.sides.left)), `person\n${numbered(9)}later\n`);
    const text = repo.read('b');
    const authorOf = (line: string) =>
      snapshots.authors(path.join(repo.root, 'b'), { text, line: text.split('\n').indexOf(line) })[0]?.id;
    assert.deepEqual(['first', 'second', 'person', 'later', 'line 4'].map(authorOf), [
      first.id,
      second.id,
      undefined,
      undefined,
      undefined,
    ]);
  });

  it('compare a branch with its base, uncommitted work included', async () => {
    repo.write({ a: 'a\n', b: 'b\n' }).commit();
    repo.sh(
      'git checkout -qb work; echo 1 >> a; git commit -qam work; git checkout -q main; echo 2 >> b; git commit -qam main; git checkout -q work; echo c > c',
    );
    const { base, files } = await snapshots.ofBranch(repo.root, repo.env);
    assert.deepEqual([base, files.map((file) => `${file.status} ${file.path}`)], ['main', ['modified a', 'added c']]);
  });

  it('drop the turns that matter least when the store is full, with all their contents', async () => {
    const ids = [];
    for (const name of 'abc') ids.push((await turn(() => repo.write({ [name]: randomBytes(200_000) }))).id);
    assert.equal(snapshots.tidy(ids, Date.now() + 1, 500_000), 2);
    assert.throws(() => undo(ids[2]), /no longer has/);
    assert.deepEqual(undo(ids[0]).files, ['a']);
    snapshots.tidy([], Date.now() + 1, Infinity);
    assert.ok(fs.statSync(store.file).size < 50_000);
  });

  it('undo and redo any turn as a model of slots does, whoever edited what in between', async () => {
    // Each file has slots between fixed lines, so that the right result of every undo is plain to see.
    const [FILES, SLOTS] = [2, 3];
    const edit = fc.tuple(fc.nat(FILES * SLOTS - 1), fc.nat(2));
    const step = fc.oneof(
      {
        weight: 3,
        arbitrary: fc.record({
          who: fc.constantFrom('agent', 'agent', 'person'),
          edits: fc.array(edit, { minLength: 1, maxLength: 3 }),
        }),
      },
      { weight: 3, arbitrary: fc.record({ flips: fc.nat() }) },
      { weight: 1, arbitrary: fc.constant({ commits: true }) },
    );
    const render = (slots: string[]) =>
      Object.fromEntries(
        Array.from({ length: FILES }, (_, file) => [
          `f${file}`,
          slots
            .slice(file * SLOTS, (file + 1) * SLOTS)
            .map((text, slot) => `fixed ${slot}\r\n${text}`)
            .join(''),
        ]),
      );
    let serial = 0;
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 12 }), async (steps) => {
        let slots = Array.from({ length: FILES * SLOTS }, () => `start ${serial++}\r\n`);
        const made = [];
        repo.write(render(slots));
        for (const { who, edits, flips, commits } of steps as never[]) {
          const before = slots;
          const target = made[flips % made.length];
          if (commits) repo.commit();
          else if (edits) {
            slots = [...slots];
            for (const [slot, lines] of edits)
              slots[slot] = Array.from({ length: lines + 1 }, () => `${who} ${serial++}\r\n`).join('');
            if (who === 'person') repo.write(render(slots));
            else
              made.push({
                id: (await turn(() => repo.write(render(slots)))).id,
                from: before,
                to: slots,
                undone: false,
              });
          } else if (target) {
            const touched = [...slots.keys()].filter((slot) => target.from[slot] !== target.to[slot]);
            const conflicts = touched.some(
              (slot) => slots[slot] !== target.to[slot] && slots[slot] !== target.from[slot],
            );
            assert.equal(undo(target.id, target.undone).conflicts.length > 0, conflicts);
            if (!conflicts) {
              slots = slots.map((text, slot) => (touched.includes(slot) ? target.from[slot] : text));
              Object.assign(
                target,
                target.undone
                  ? { ...target.made, undone: false }
                  : { made: { from: target.from, to: target.to }, from: before, to: slots, undone: true },
              );
            }
          }
          assert.deepEqual({ f0: repo.read('f0'), f1: repo.read('f1') }, render(slots));
        }
      }),
      { numRuns: 20 },
    );
  }).timeout(60_000);
});
