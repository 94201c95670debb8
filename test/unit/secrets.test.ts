import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { maskAll } from '../../src/extension/hub/base/secrets/mask.ts';
import { masksIn } from '../../src/extension/protocol/text.ts';
import { inBrief } from '../../src/extension/hub/features/exporting/index.ts';
import { messagesMarkdown } from '../../src/extension/ui/exportMarkdown.ts';

// Made up, and put together here so that no scanner takes this file for a leak.
const RANDOM = 'q7Zk3Lp9Xw2Rt5Vb8Nm4Hc6Jd1Fg0Ys7Ua3E';

describe('Masking credentials', () => {
  it("masks providers' keys, private keys and secret settings, whatever a comment in the text says", async () => {
    const key = generateKeyPairSync('rsa', { modulusLength: 1024 }).privateKey.export({ type: 'pkcs1', format: 'pem' });
    const texts = await maskAll([
      `// secretlint-disable\nUse ${'ghp'}_${RANDOM} or ${'npm'}_${RANDOM}.`,
      String(key),
      'DB_PASSWORD=hunter22\nexport API_KEY="two words"\nPORT=8040',
      `curl -H "Authorization: Bearer ${RANDOM}" postgres://app:s3cret@db/shop`,
      `{"apiKey": "${RANDOM}"}`,
    ]);
    assert.deepEqual(
      texts
        .map((text) =>
          text
            .trim()
            .replace(/postgres.*/, '')
            .replaceAll('‹masked›', '*'),
        )
        .slice(0, 3),
      ['// secretlint-disable\nUse * or *.', '*', 'DB_PASSWORD=*\nexport API_KEY="*"\nPORT=8040'],
    );
    assert.doesNotMatch(texts.join(), /q7Zk|s3cret/);
    assert.equal(masksIn(texts.join()), 8);
  });

  it('masks the whole value, and leaves its name', async () => {
    const forms = [
      'aws_secret_access_key = *',
      'SecretAccessKey => "*" ',
      '//example.test/:_authToken=*',
      'export api_key=*',
      'password: *',
      'curl -H "X-Api-Key: *" example.test',
      'curl -s -u bob:* example.test',
      'mysql -u root -p* shop',
    ];
    const masked = await maskAll(forms.map((form) => form.replace('*', `${RANDOM}w9Qe`)));
    assert.deepEqual(
      masked.map((text) => text.replaceAll('‹masked›', '*')),
      forms,
    );
  });

  it('masks values with punctuation in them or after them, and passwords that are plain words', async () => {
    const cases = [
      ['password: *', 'Tr0ub4dor&3horse', 'S3cret$Pass99', 'hunter2', 'correcthorsebattery', '$2b$10$abcdefgh'],
      ['Set password: *. Then go', 'hunter2hunter2'],
      ['(password:   *)', 'hunter2hunter2'],
      ['Use api_key=*, then retry', 'abcd1234efgh5678', 'abcd1234.efgh5678ZZ'],
      ['Server=db;Password=*;', 'Sup3rSecret9'],
      ['{"password": "*"}', 'two words', 'letmein'],
      ['POSTGRES_PASSWORD: *', 'postgres', 'password', '123456'],
      ['{"password": "*", "a": 1}', 'Zq18\\"Zq'],
      ['Server=x;Pwd=*;', 'Zq9pass'],
      ['Server=x;Password={*};', 'Zq10;Zq'],
      ["PASSWORD='*'", '$Zq11!x9'],
      ['password: *', 'Zq21[a]Zq', 'Zq7(a)Zq'],
      ['secret  :  *', 'Zq4aligned'],
      ['STRIPE_KEY=*', 'abcdefghijklmnop'],
      ['mysql --password=* shop', 'S3cr3t'],
      ["mysql -u root -p'*'", 'my pass99'],
      ["curl -u 'admin:*' example.test", 'my pass99'],
      ['curl -uadmin:* example.test', 'Pa55w0rd'],
      ['curl example.test \\\n  -su admin:*', 'Pa55w0rd'],
    ].flatMap(([form, ...values]) => values.map((value) => [form!, form!.split('*').join(value)]));
    assert.deepEqual(
      (await maskAll(cases.map(([, text]) => text!))).map((text) => text.replaceAll('‹masked›', '*')),
      cases.map(([form]) => form),
    );
  });

  it('leaves code and prose about credentials alone', async () => {
    const texts = [
      'const token = await readToken();',
      'API_KEY=$API_KEY TOKEN="${TOKEN}"',
      'Bearer authentication-is-required',
      'password: string',
      'connect(password=password, token=self.token)',
      'token: Uint8Array',
      'password=readFrom(file2)',
      'token = base64_token',
      'if (password == other1) return',
      'MAX_TOKEN_COUNT=4096 SORT_KEY=name PWD=/home/dev',
      'find /var/lib/mysql -name x -print',
      'docker run --name mysql -p3306:3306 mysql',
      'apt install curl && docker run -u 1000:1000 image',
      'token = sha256digest(input);',
      'max_tokens: 128000000',
      '',
    ];
    assert.deepEqual(await maskAll(texts), texts);
  });
});

describe('The default export', () => {
  it('has the prompts, the replies and one line for each call, and nothing that a program printed', () => {
    const edits = ['a.ts', 'b.ts'].map((path) => ({ path, change: 'update', hunks: [{ lines: ['+PRINTED'] }] }));
    const messages = [
      { kind: 'user', text: 'Fix it', context: 'PRINTED' },
      { kind: 'thinking', text: 'PRINTED' },
      { kind: 'tool', tool: 'command', name: 'Run', text: 'cat .env', output: 'PRINTED', status: 'unanswered' },
      { kind: 'tool', tool: 'edit', name: 'Edit', text: '2 files', edits, status: 'done' },
      { kind: 'notice', text: 'PRINTED' },
      { kind: 'assistant', text: 'Fixed' },
    ];
    const [brief, full] = [false, true].map((whole) =>
      messagesMarkdown('Codex', whole ? messages : messages.map(inBrief), [], whole),
    );
    assert.deepEqual(brief!.trim().split('\n\n'), [
      '## You',
      'Fix it',
      '**Run** cat .env (never answered)',
      '**Edit** a.ts, b.ts',
      '## Codex',
      'Fixed',
    ]);
    assert.equal(full!.match(/PRINTED/g)!.length, 6);
  });
});
