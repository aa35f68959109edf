// The forms in which files, commands and data hold a secret, and their look-alikes.
import { describe, expect, test } from 'vitest';
import { maskPath } from '../../src/trace/credentials.ts';
import { Secrets } from '../../src/trace/redaction.ts';
import { looking, recorded } from '../cassette/support.ts';
import { clients } from '../support/providers.ts';
import { soloRun } from '../support/runs.ts';
import { MASK, record, sending } from './support.ts';

const LONG = 'Zq8madeUp7Value9xKp2';
const SHORT = 'hunter2x';
const WORD = 'correcthorse';

const masked = (value) => new Secrets({ data: [value] }).mask(value);

test.each([
  `aws_secret_access_key = ${LONG}`,
  `user = ada\npassword = ${SHORT}\nport = 1`,
  `[db]\npassword = ${WORD}\n`,
  `password = "${SHORT}"`,
  `A=1\nSESSION_SECRET="abc def ${SHORT}"\nB=2`,
  `clientSecret: 'correct horse ${WORD}'`,
  `STRIPE_KEY=Zx81kQp02LmNv77a${WORD}\n`,
  `const secret = "${LONG}";`,
  `SMTP_PASS=${WORD}`,
  `RABBITMQ_DEFAULT_PASS=a1&${SHORT}`,
  `SECRET_KEY_BASE=${LONG}`,
  `mysql --password ${SHORT} shop`,
  `mysql --password ${WORD} --host db`,
  `deploy --api-key '${WORD}' now`,
  `curl -s -u ada:${WORD} https://shop.example`,
  `curl https://shop.example \\\n  --user "ada:${WORD}"`,
  `<server><password>${WORD}</password></server>`,
  `<wsse:Password Type="text">${WORD}</wsse:Password>`,
  `> Cookie: theme=dark; sid=${LONG}; csrf=${SHORT}`,
  `Set-Cookie: sid=${LONG}; Path=/`,
  `git clone https://${LONG}@git.example/a`,
  `db:\n  password: ${WORD}\n  port: 1`,
  `  12\t  - password:  "${WORD}" # old`,
  `Forgot password: https://shop.example/reset/${LONG}`,
  `https://shop.example/a?api_key=${WORD}&b=1`,
  `postgres://ada:a/${SHORT}@db/shop`,
  `login password="a ${WORD}"`,
  `user:ada password:${SHORT}`,
  `password=a1&${WORD}`,
  { secretText: WORD },
  { DB_PASS: WORD },
  { pwd: SHORT },
  { auth: { user: 'ada', pass: SHORT } },
  { secrets: { stripe: LONG } },
  { password: { value: WORD } },
  { private_key_pem: LONG },
  { cookie: `sid=${WORD}` },
])('a secret is in no outline and no cassette: %j', async (output) => {
  const outline = (await soloRun([{ tool: 'look' }], { look: () => output })).outline();
  const { text } = await record(sending({ messages: [{ role: 'user', content: JSON.stringify(output) }] }));
  for (const written of [outline, text]) {
    expect(written).toContain(MASK);
    expect(written).not.toMatch(new RegExp([LONG, SHORT, WORD].join('|')));
  }
});

test.each([
  { pwd: '/home/ada/app2', other: { pwd: 'C:\\Users\\ada2' }, OLDPWD: 'packages/app2' },
  { pass: true, first_pass: 'completed', boarding_pass: 'LH441-23A', bypass: 'route66a', tests: { pass: '12 of 14' } },
  { cookie: 'oatmeal-raisin', other: { cookie: 'Chocolate chip, large' } },
  { lastChangedPassword: '2024-01-05', updatedPassword: '2024-01-05T10:00:00Z' },
  { change_password: 'https://shop.example/account' },
  { secrets: { name: 'production-credentials-v2', db: 'prod-db-login-v2', createdAt: '2024-01-05T10:00:00Z' } },
  { password: { value: '', label: 'Your password', type: 'string' } },
  'Forgot password: https://shop.example/reset/2024',
  'PWD=/home/ada/app2\npass: true\npass: 12\nPassword: accepted\nsecret: production',
  'def login(supplied):\n  password = supplied\n  password = input()\npassword = new_password2\npassword = user1.password\n',
  'const password = supplied;\nlet password = given\nthis.password = given\npassword = await ask()\npassword = a or b',
  'login(user=name, password=supplied)\nlogin(\n  password=supplied,\n)\nconnect({ user, password: supplied })',
  'def login(password: str):\n  input("Password: ")\n  ask("password: ", "again")\n  password = None',
  'Enter your password: then press the button. Invalid password: please try again',
  "{ password: { value: '', label: 'Your password' }, name: 'city', value: 'Oslo' }",
  'class Login:\n  password: SecretStr\n  api_key: Optional[str]\n',
  'login({\n  password: supplied\n})\nlogin({\n  password: supplied,\n  api_key: req.body.password2,\n})',
  'Use the --password argument, or --api-key API_KEY\nlogin --password --verbose\nlogin --password "$DB_PASS"',
  'docker run -u 1000:1000 app; curl -u "$USER:$PASS" https://ada@git.example; curl a | sort -u a:b',
  '<password>{given}</password> <key>CFBundleVersion2</key> <token>ETH</token>',
  'Cookie: chocolate\nSet-Cookie: theme=dark; Domain=shop.example; Path=/accounts',
])('ordinary data and program code stay as they are: %j', (value) => {
  expect(masked(value)).toEqual(value);
});

describe.each(['otter', WORD, '4711'])('the password %s is masked where its name shows it', (word) => {
  const holdsNone = async (output) => {
    const result = await soloRun([{ tool: 'look' }], { look: () => output });
    expect(result).toHaveUsedTool('look', { output });
    const { file, replay } = await recorded(await looking(clients[0], () => output), 'Go', { tools: true });
    expect(result.outline() + file).not.toContain(word);
    expect(await replay()).toHaveOutput('Done.');
  };

  test.each([
    'password = %',
    'user = ada\r\npassword = %\r\nport = 1',
    'password=%',
    'db.password=%\n',
    'PASSWORD=%',
    'DB_PASSWORD = % # old',
    'export PGPASSWORD=%',
    'Password: %',
    'db:\n  password: %\n  pet: heron',
    'passphrase: %',
    'client_secret = %',
    'password = "%"',
    'password = "%"; connect(password)',
    "password: 'my % pup'",
    'password = my % pup',
    'password=a&%',
    'host=db password=% user=ada',
    'user:ada password:%',
    'The file says password = %.',
    'Log in (user: ada, password: %) today',
    'user = ada, password = %, port = 1',
    "{ password: { value: '%' } }",
    '{"password":{"type":"text","value":"%"}}',
    '[{"name":"DB_PASSWORD","value":"%"}]',
    'password:\n  value: %\n',
    '- name: DB_PASSWORD\n  value: %',
  ])('in the text %j', async (form) => {
    expect(masked(form.replace('%', word))).toContain(MASK);
    await holdsNone(form.replace('%', word));
  });

  test.each(
    [{ password: { value: word } }, [{ name: 'DB_PASSWORD', value: word }], { Key: 'password', Value: word }].map(
      (each) => [each],
    ),
  )('in %j', holdsNone);
});

test('a short password is not masked where it is an ordinary word', () => {
  expect(masked('db:\n  password: otter\n  pet: otter')).toBe(`db:\n  password: ${MASK}\n  pet: otter`);
});

test.each([
  '/llama-3-1-70b-instruct/v1/chat/completions',
  '/gpt-4o-2024-08-06/v1/chat/completions',
  '/v1/projects/my-project-123456/locations/northamerica-northeast1/publishers/google/models/m:generateContent',
])('a path without a token stays as it is: %s', (path) => {
  expect(maskPath(path)).toBe(path);
});

test.each([LONG, `llama-${LONG}`, '0f8fad5b-123b-469f-a165-70867728950e'])(
  "a token after a project's name is masked: %s",
  (token) => {
    expect(maskPath(`/projects/p/${token}/chat/completions`)).toBe(`/projects/p/${MASK}/chat/completions`);
  },
);
