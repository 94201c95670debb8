// What the scripted model does for each of the demo's prompts. The steps are those of test/support/models/script.ts.
const q = JSON.stringify;

export const PROMPTS = {
  rounding: 'Checkout totals have fractions of a cent. Find out why and fix it',
  explain: 'How do discount codes work?',
  release: 'Add a rollback step to the release guide',
  codes: 'Make discount codes case-insensitive',
  coverage: 'Measure test coverage',
  rename: 'Rename discountFor to rateOf everywhere',
  expiry: 'Let codes expire',
  trim: 'Trim typed codes',
  delegate: 'Have Codex check the discounts from three sides',
};

const TASKS = {
  Rounding: 'Can a discount lose a cent?',
  Expiry: 'Do codes ever expire?',
  Coverage: PROMPTS.coverage,
};

const HELP = `**This model is scripted**, so it cannot answer that. The agent around it is the real one. Try one of these:

- \`${PROMPTS.codes}\`, which edits a file and asks first
- \`${PROMPTS.coverage}\`, which asks to run a command
- \`${PROMPTS.explain}\`, which streams a longer reply
- \`${PROMPTS.delegate}\`, which delegates

Then drag another session from the tree into this conversation, or run **Muster: Add Marker**.`;

export function scenes(shop: string, handbook: string): (prompt: string) => string {
  const [cart, discounts] = [`${shop}/src/cart.js`, `${shop}/src/discounts.js`];
  const steps: Record<string, string[]> = {
    [PROMPTS.rounding]: [
      `@think ${q('A percentage of an integer is rarely an integer. The multiplication is the place to look.')}`,
      `@tell ${q("I'll start with how the total is worked out.")}`,
      `@read ${cart}`,
      `@read ${discounts}`,
      `@read ${shop}/test/cart.test.js`,
      `@tell ${q('The discount is applied at `src/cart.js:9` and never rounded, so 15% off 999 cents gives 849.15.')}`,
      `@edit ${cart} ${q('  return cents - cents * discountFor(code);')} ${q('  const discount = Math.round(cents * discountFor(code));\n  return cents - discount;')}`,
      '@ask-run node --test --test-reporter=dot',
      `@say ${q('Fixed, and both tests pass. The discount is rounded once, before it is subtracted.\n\n| Cart | Code | Before | After |\n|---|---|--:|--:|\n| 999 | `SPRING` | 849.15 | **849** |\n| 1,995 | `WELCOME` | 1,795.5 | **1,795** |')}`,
    ],
    [PROMPTS.explain]: [
      `@read ${discounts}`,
      `@slow ${q('Codes live in one table, in `src/discounts.js:1`, and each maps to a fraction of the subtotal:\n\n```js\nconst CODES = { WELCOME: 0.1, SPRING: 0.15 };\n\nexport function discountFor(code) {\n  return CODES[code] ?? 0;\n}\n```\n\nWhat is handled so far:\n\n- [x] An unknown code gives no discount\n- [ ] Codes are case-sensitive, so `spring` does nothing\n- [ ] Codes never expire')}`,
    ],
    [PROMPTS.release]: [
      `@read ${handbook}/releasing.md`,
      `@edit ${handbook}/releasing.md ${q('3. Deploy to production.')} ${q('3. Deploy to production.\n4. If errors rise, deploy the previous tag.')}`,
      `@say ${q('Added step 4 to `releasing.md:6`: if errors rise, deploy the previous tag.')}`,
    ],
    [PROMPTS.codes]: [
      `@read ${discounts}`,
      `@tell ${q('The lookup can normalise the code first.')}`,
      `@edit ${discounts} ${q('  return CODES[code] ?? 0;')} ${q('  return CODES[code?.trim().toUpperCase()] ?? 0;')}`,
      `@slow ${q('That is the only place where codes are looked up, so nothing else needs to change.')}`,
    ],
    [PROMPTS.rename]: [
      "@ask-run grep -rl discountFor src test | xargs sed -i 's/discountFor/rateOf/g'",
      `@say ${q('Renamed it where it is defined and where the cart uses it.')}`,
    ],
    [PROMPTS.expiry]: [
      "@ask-run sed -i 's/return CODES/return expired(code) ? 0 : CODES/' src/discounts.js",
      `@say ${q('An expired code now gives no discount.')}`,
    ],
    [PROMPTS.trim]: [
      `@tell ${q('People paste codes with a space after them, and the lookup then finds nothing.')}`,
      "@ask-run sed -i 's/CODES.code./CODES[code?.trim()]/' src/discounts.js",
      `@say ${q('The lookup now trims the code first, so a pasted one works.')}`,
    ],
    [PROMPTS.delegate]: [
      `@tell ${q('These three do not depend on one another, so they can run side by side.')}`,
      `@tool mcp__muster.delegate ${q({ tasks: Object.entries(TASKS).map(([title, prompt]) => ({ title, prompt, agent: 'codex' })) })}`,
      '@tool mcp__muster.wait_for_sessions {}',
      `@say ${q('All three are back. Their answers are on the cards.')}`,
    ],
    [TASKS.Rounding]: [`@read ${cart}`, `@say ${q('The discount is rounded once, so no cent is lost.')}`],
    [TASKS.Expiry]: [`@read ${discounts}`, `@say ${q('No code has an end date.')}`],
    [PROMPTS.coverage]: [
      `@tell ${q("Node's test runner can measure this by itself.")}`,
      '@ask-run node --test --experimental-test-coverage',
      `@slow ${q('Open the command above to see its report.')}`,
    ],
  };
  const finding = {
    path: 'src/cart.js',
    line: 9,
    severity: 'medium',
    body: 'A refund rounds the other way.\n\n`Math.round` takes halves upward, so a negative subtotal can differ from its sale by a cent.',
  };
  const review = [
    `@tool mcp__muster.review_comment ${q(finding)}`,
    `@say ${q('The fix is right for sales. One case is left.')}`,
  ];
  return (prompt) =>
    (prompt.startsWith('Review ') ? review : steps[prompt.trim()])?.join('\n') ??
    (prompt.startsWith('@') ? prompt : `@slow ${q(HELP)}`);
}
