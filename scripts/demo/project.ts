// The small projects that the demo's conversations are about.
export const SHOP = {
  'README.md': '# Shop\n\nPricing rules for a small web shop. Run the tests with `node --test`.\n',
  'package.json': '{ "name": "shop", "type": "module", "scripts": { "test": "node --test" } }\n',
  'src/cart.js': `import { discountFor } from './discounts.js';

export function subtotal(items) {
  return items.reduce((sum, item) => sum + item.cents * item.quantity, 0);
}

export function total(items, code) {
  const cents = subtotal(items);
  return cents - cents * discountFor(code);
}
`,
  'src/discounts.js': `const CODES = { WELCOME: 0.1, SPRING: 0.15 };

export function discountFor(code) {
  return CODES[code] ?? 0;
}
`,
  'test/cart.test.js': `import assert from 'node:assert';
import test from 'node:test';
import { total } from '../src/cart.js';

test('adds up a cart', () => assert.equal(total([{ cents: 500, quantity: 2 }]), 1000));
test('charges whole cents', () => assert.equal(total([{ cents: 999, quantity: 1 }], 'SPRING'), 849));
`,
};

export const HANDBOOK = {
  'README.md': '# Handbook\n\nHow the shop is built and run.\n',
  'releasing.md': '# Releasing\n\n1. Tag the commit.\n2. Deploy to staging.\n3. Deploy to production.\n',
};
