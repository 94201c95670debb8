// The demo's prompts, and what the scripted model does for each.
import type { Project } from './project.ts';
import { askToRun, call, edit, read, run, say, sayAtLeisure, tell, think, write } from './steps.ts';

export interface Scene {
  agent: 'claude' | 'codex';
  project: Project;
  prompt: string;
  steps: string[];
}

const scene = (agent: Scene['agent'], project: Project, prompt: string, ...steps: string[]): Scene => ({
  agent,
  project,
  prompt,
  steps,
});

const [CART, DISCOUNTS] = ['src/cart.js', 'src/discounts.js'];
const OPENING = 'export function discountFor(code) {';
const LOOKUP = '  return CODES[code] ?? 0;';
const batches = (script: string): string[] =>
  Array.from({ length: 300 }, (_, batch) => run(`node scripts/${script} ${batch + 1}`));

/** Delegated by the scene `delegate`. */
const TASKS = {
  Rounding: scene(
    'codex',
    'shop',
    'Can a discount lose a cent?',
    read(CART),
    say('The discount is rounded once, so no cent is lost.'),
  ),
  Expiry: scene('codex', 'shop', 'Do codes ever expire?', read(DISCOUNTS), say('No code has an end date.')),
  Coverage: scene(
    'codex',
    'shop',
    'Are the discounts covered by tests?',
    tell("Node's test runner can measure this by itself."),
    askToRun('node --test --experimental-test-coverage'),
    say('Every line of the discounts is run by a test.'),
  ),
};

export const SCENES = {
  rounding: scene(
    'claude',
    'shop',
    'Checkout totals have fractions of a cent. Find out why and fix it',
    think('A percentage of an integer is rarely an integer. The multiplication is the place to look.'),
    tell("I'll start with how the total is worked out."),
    read(CART),
    read(DISCOUNTS),
    read('test/cart.test.js'),
    tell('The discount is applied at `src/cart.js:9` and never rounded, so 15% off 999 cents gives 849.15.'),
    edit(
      CART,
      '  return cents - cents * discountFor(code);',
      '  const discount = Math.round(cents * discountFor(code));\n  return cents - discount;',
    ),
    askToRun('node --test --test-reporter=dot'),
    say(
      'Fixed, and both tests pass. The discount is rounded once, before it is subtracted.\n\n| Cart | Code | Before | After |\n|---|---|--:|--:|\n| 999 | `SPRING` | 849.15 | **849** |\n| 1,995 | `WELCOME` | 1,795.5 | **1,795** |',
    ),
  ),
  explain: scene(
    'codex',
    'shop',
    'How do discount codes work?',
    read(DISCOUNTS),
    sayAtLeisure(
      'Codes live in one table, in `src/discounts.js:1`, and each maps to a fraction of the subtotal:\n\n```js\nconst CODES = { WELCOME: 0.1, SPRING: 0.15 };\n```\n\nWhat is handled so far:\n\n- [x] An unknown code gives no discount\n- [ ] Codes are case-sensitive, so `spring` does nothing\n- [ ] Codes never expire',
    ),
  ),
  expiry: scene(
    'codex',
    'shop',
    'Let codes expire',
    edit(
      DISCOUNTS,
      LOOKUP,
      "  const ends = { SPRING: '2030-06-01' }[code];\n  return Date.now() > Date.parse(ends) ? 0 : (CODES[code] ?? 0);",
    ),
    say('A code can now have an end date, after which it gives no discount.'),
  ),
  trim: scene(
    'claude',
    'shop',
    'Trim typed codes',
    read(DISCOUNTS),
    tell('People paste codes with a space after them, and the lookup then finds nothing.'),
    edit(DISCOUNTS, LOOKUP, '  return CODES[code?.trim()] ?? 0;'),
    say('The lookup now trims the code first, so a pasted one works.'),
  ),
  backoff: scene(
    'codex',
    'billing',
    'Back off between payment retries',
    edit('src/retries.js', '  return 60;', '  return Math.min(60 * 2 ** failures, 86_400);'),
    write(
      'test/retries.test.js',
      "import assert from 'node:assert';\nimport test from 'node:test';\nimport { delayAfter } from '../src/retries.js';\n\ntest('doubles', () => assert.equal(delayAfter(3), 480));",
    ),
    say('The delay now doubles with each failure, up to a day. I added a test.'),
  ),
  rollback: scene(
    'claude',
    'handbook',
    'Add a rollback step to the release guide',
    read('releasing.md'),
    edit(
      'releasing.md',
      '3. Deploy to production.',
      '3. Deploy to production.\n4. If errors rise, deploy the previous tag.',
    ),
    say('Added step 4 to `releasing.md:6`: if errors rise, deploy the previous tag.'),
  ),
  node: scene(
    'codex',
    'infra',
    'Move the image to Node 22',
    edit('Dockerfile', 'FROM node:20-slim', 'FROM node:22-slim'),
    say('The image is now built on Node 22. Nothing else names a version.'),
  ),
  delegate: scene(
    'claude',
    'shop',
    'Have Codex check the discounts from three sides',
    tell('These three do not depend on one another, so they can run side by side.'),
    call('mcp__muster.delegate', {
      tasks: Object.entries(TASKS).map(([title, { prompt, agent }]) => ({ title, prompt, agent })),
    }),
    call('mcp__muster.wait_for_sessions'),
    say('All three are back. Their answers are on the cards.'),
  ),
  tax: scene(
    'claude',
    'billing',
    'Tax is NaN for Swiss customers',
    read('src/tax.js'),
    tell('Switzerland has no entry, and a missing rate turns the sum into NaN.'),
    edit(
      'src/tax.js',
      'const RATES = { DE: 0.19, FR: 0.2, NL: 0.21 };',
      'const RATES = { CH: 0.081, DE: 0.19, FR: 0.2, NL: 0.21 };',
    ),
    say('Switzerland now has its rate of 8.1%.'),
  ),
  numbers: scene(
    'claude',
    'billing',
    'Put the year into invoice numbers',
    read('src/invoices.js'),
    call('AskUserQuestion', {
      questions: [
        {
          question: 'Should the count start again each year?',
          header: 'Numbering',
          multiSelect: false,
          options: [
            { label: 'Start again', description: 'Each January begins at 0001' },
            { label: 'Keep counting', description: 'The year is only a prefix' },
          ],
        },
      ],
    }),
    say('Noted. Invoices that were already sent keep their numbers.'),
  ),
  coverage: scene(
    'codex',
    'shop',
    'Measure test coverage',
    tell("Node's test runner can measure this by itself."),
    askToRun('node --test --experimental-test-coverage'),
    sayAtLeisure('Open the command above to see its report.'),
  ),
  history: scene(
    'codex',
    'handbook',
    'Draft release notes from the git log',
    tell('I need the commits since the last release.'),
    askToRun('git log --oneline -20'),
    say('There is only the first commit, so there is nothing to announce yet.'),
  ),
  replay: scene(
    'codex',
    'billing',
    "Replay last month's payments against the new ledger",
    ...batches('replay.js'),
    say('All batches match.'),
  ),
  restore: scene(
    'codex',
    'infra',
    "Prove that last night's backup restores",
    ...batches('restore.js'),
    say('Every table restores.'),
  ),
  codes: scene(
    'claude',
    'shop',
    'Make discount codes case-insensitive',
    read(DISCOUNTS),
    tell('The lookup can normalise the code first.'),
    edit(DISCOUNTS, OPENING, `${OPENING}\n  code = code?.toUpperCase();`),
    sayAtLeisure('That is the only place where codes are looked up, so nothing else needs to change.'),
  ),
} satisfies Record<string, Scene>;

const question = (agent: Scene['agent'], project: Project, prompt: string, file: string, answer: string): Scene =>
  scene(agent, project, prompt, read(file), read('README.md'), say(answer));

/** Two for each day of the past week, the latest first. */
export const LAST_WEEK = [
  question('claude', 'shop', 'What happens with an empty cart?', CART, 'The subtotal is 0, and so is the total.'),
  question('codex', 'billing', 'When is an invoice due?', 'src/invoices.js', 'Thirty days after it is issued.'),
  question('claude', 'infra', 'When do we get paged?', 'alerts.yml', 'At 5% errors, or at two seconds of latency.'),
  question(
    'claude',
    'billing',
    'Which countries do we charge tax in?',
    'src/tax.js',
    'Germany, France and the Netherlands.',
  ),
  question('codex', 'shop', 'Can two codes be combined?', CART, 'No. The total takes one code.'),
  question(
    'codex',
    'handbook',
    'Summarise how we release',
    'releasing.md',
    'Tag, deploy to staging, then to production.',
  ),
  question(
    'claude',
    'shop',
    'Which tests does the cart have?',
    'test/cart.test.js',
    'Two: one for the sum, and one for a discount.',
  ),
  question('codex', 'infra', 'How long are backups kept?', 'backups.yml', 'Seven days, with one made each day.'),
  question(
    'claude',
    'billing',
    'Why do failed payments hammer the bank?',
    'src/retries.js',
    'Each retry waits a flat 60 seconds, however many have failed.',
  ),
  question('claude', 'infra', 'Does the container run as root?', 'Dockerfile', 'Yes. The Dockerfile names no user.'),
  question(
    'codex',
    'billing',
    'Can two invoices get one number?',
    'src/invoices.js',
    'After a restart, yes. The counter is kept in memory.',
  ),
  question('claude', 'shop', 'Is a negative quantity refused?', CART, 'No. It lowers the subtotal.'),
  question('codex', 'shop', 'What is the largest discount?', DISCOUNTS, '`SPRING`, at 15%.'),
  question('claude', 'handbook', 'Who signs off a release?', 'releasing.md', 'The guide does not say.'),
];

const REVIEW = [
  call('mcp__muster.review_comment', {
    path: CART,
    line: 9,
    severity: 'medium',
    body: 'A refund rounds the other way.\n\n`Math.round` takes halves upward, so a negative subtotal can differ from its sale by a cent.',
  }),
  say('This review is scripted. The fix is right for sales, and one case is left.'),
];

const resolving = (base: string): string[] => [
  askToRun(`git add -A && git commit -q --allow-empty -m Work && git merge -X ours --no-edit ${base}`),
  say("This merge is scripted: where the two sides conflict, it keeps this worktree's. It can land now."),
];

const HELP = `**This model is scripted**, so it cannot answer that. The agent around it is the real one. In \`shop\`, try one of these:

- \`${SCENES.codes.prompt}\`, which edits a file
- \`${SCENES.coverage.prompt}\`, which asks to run a command
- \`${SCENES.explain.prompt}\`, which streams a longer reply
- \`${SCENES.delegate.prompt}\`, which delegates

Then drag another session from the list into this conversation, or run **Muster: Add Marker**.`;

const CHANGE_VERBS =
  /\b(add|append|build|bump|change|clean|convert|correct|create|delete|drop|edit|fix|implement|improve|insert|make|modify|move|put|refactor|remove|rename|replace|rewrite|set|simplify|sort|translate|update|use|write)\b/i;
/** Its first word after any courtesy makes a question, and no question mark does: "Can you add a test?" asks for a change. */
const QUESTION =
  /^\W*((hello|hi|please|(can|could|would) you)\W+)*(any idea|are|describe|did|does|explain|how|is|should|show|tell|what|where|which|who|why|can i|do (i|we|you)|when (is|do|does))\b/i;
const asksForChange = (line: string): boolean => CHANGE_VERBS.test(line) && !QUESTION.test(line);

/** The walkthrough has a newcomer ask for a change, and then answer, see and land it. */
const ANY_CHANGE = [
  tell('**This model is scripted**, so it makes the same small change whatever you ask for.'),
  askToRun('echo "Changed in the demo." >> NOTES.md'),
  say('If you allowed that, `NOTES.md` has a new line. You can see it below, undo it, or land it from a worktree.'),
];

const plain = (prompt: string): string => prompt.toLowerCase().replace(/\W+/g, ' ').trim();

/** Turns a prompt into steps. Muster may have added lines to it, so each line is tried. */
export function stepsFor(prompt: string): string {
  const lines = prompt.split('\n').map(plain);
  const known = [...Object.values(SCENES), ...Object.values(TASKS), ...LAST_WEEK].find((each) =>
    lines.includes(plain(each.prompt)),
  );
  const base = /conflicts with the local branch ([\w/-]+) in:/.exec(prompt)?.[1];
  const typed = prompt.split('\n', 2).some(asksForChange) ? ANY_CHANGE : [sayAtLeisure(HELP)];
  const other = base ? resolving(base) : prompt.includes('review_comment') ? REVIEW : typed;
  return (known?.steps ?? other).join('\n');
}
