// The small projects that the demo's conversations are about.
const SHOP = {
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
test('takes a discount', () => assert.equal(total([{ cents: 1000, quantity: 1 }], 'SPRING'), 850));
`,
};

const HANDBOOK = {
  'README.md': '# Handbook\n\nHow the shop is built and run.\n',
  'releasing.md': '# Releasing\n\n1. Tag the commit.\n2. Deploy to staging.\n3. Deploy to production.\n',
};

const BILLING = {
  'README.md': '# Billing\n\nInvoices, tax and payment retries.\n',
  'package.json': '{ "name": "billing", "type": "module", "scripts": { "test": "node --test" } }\n',
  'src/invoices.js': `let last = 1000;

export function nextNumber() {
  return String(++last);
}

export function dueDate(issued) {
  return new Date(issued.getTime() + 30 * 86_400_000);
}
`,
  'src/tax.js': `const RATES = { DE: 0.19, FR: 0.2, NL: 0.21 };

export function taxOn(cents, country) {
  return Math.round(cents * RATES[country]);
}
`,
  'src/retries.js': `export function delayAfter(failures) {
  return 60;
}
`,
  'scripts/replay.js': `setTimeout(() => console.log(\`Batch \${process.argv[2]}: 500 payments, no mismatch\`), 6000);
`,
};

const INFRA = {
  'README.md': '# Infra\n\nWhere the shop runs.\n',
  Dockerfile: 'FROM node:20-slim\nCOPY . /app\nCMD ["node", "/app/server.js"]\n',
  'alerts.yml': 'errorRate: 0.05\nlatencyMs: 2000\n',
  'backups.yml': 'schedule: daily\nkeepDays: 7\n',
  'scripts/restore.js': `setTimeout(() => console.log(\`Table \${process.argv[2]}: restored, checksums match\`), 7000);
`,
};

export const PROJECTS = { shop: SHOP, billing: BILLING, handbook: HANDBOOK, infra: INFRA };
export type Project = keyof typeof PROJECTS;
