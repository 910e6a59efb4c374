import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { startMailServer } from '../fakes/smtp.js';
import { refusedBy } from '../support/guards.js';
import { csv, linesOf, on, ROOT, said, type Trial } from '../support/trial.js';
import { calling, settings } from './support.js';

const MAIL = { connection: 'mail', to: '{Name} <{Email}>', subject: 'For {Name}', template: 'note.html' };

async function mailServer(t: Trial, options?: Parameters<typeof startMailServer>[0], login = '', query = '') {
  const server = await startMailServer(options);
  t.later(server.close);
  settings(t, { connections: { mail: `smtp://${login}${server.host}?from=desk@example.com${query}` } });
  t.file('templates/note.html', '<p>{{ name }}</p>');
  return server;
}

/** `answer` gives a status and a body, or nothing to hang up. */
async function webhook(t: Trial, answer: (body: string) => [number, string?, object?] | undefined, more = {}) {
  const posts: { body: unknown; headers: IncomingHttpHeaders }[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    posts.push({ body: JSON.parse(body), headers: request.headers });
    const [status, reply, headers] = answer(body) ?? [];
    if (status) response.writeHead(status, { ...headers }).end(reply);
    else request.socket.destroy();
  });
  await new Promise<void>((done) => server.listen(0, '127.0.0.1', done));
  t.later(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/hooks/0123456789abcdefghij`;
  settings(t, { connections: { chat: { type: 'webhook', url, ...more } } });
  return posts;
}

function history(t: Trial): string {
  const home = join(t.folder, '.lading');
  const files = readdirSync(home, { recursive: true, encoding: 'utf8' }).map((name) => join(home, name));
  return files
    .filter((path) => statSync(path).isFile())
    .map((path) => (path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)))
    .join();
}

on('sqlite', 'a cell adds no header, recipient or markup to a mail, and a plan sends none', async (t) => {
  const { mails } = await mailServer(t);
  const name = 'Zoë <b> {{ email }}\r\nBcc: x@example.com';
  const file = csv(
    'Name,Email',
    `"${name}",a@example.com`,
    'B,"b@example.com, c@example.com"',
    'C,"c@example.com\nBcc: x@example.com"',
    'D,',
    'E,nobody',
  );
  const result = await t.load(file, t.template(calling('Message/Send', { ...MAIL, bcc: 'files@example.com' })));
  expect(result.errors.map(({ line, column }) => `${line} ${column}`)).toEqual([
    '4 Email',
    '5 Email',
    '7 Email',
    '8 Email',
  ]);
  expect(mails).toMatchObject([
    {
      recipients: ['a@example.com', 'files@example.com'],
      from: { address: 'desk@example.com' },
      to: [{ name: name.replace('\r\n', ' '), address: 'a@example.com' }],
      subject: `For ${name.replace('\r\n', ' ')}`,
      html: expect.stringContaining('<p>Zoë &lt;b&gt; {{ email }}'),
    },
  ]);
  expect(mails[0]?.headers.map(({ key }) => key)).not.toContain('bcc');
});

on('sqlite', 'a retry sends a refused mail, and neither a sent one nor one that got no answer', async (t) => {
  const { mails, refused, silent } = await mailServer(t);
  refused.add('b@example.com');
  silent.add('c@example.com');
  const file = csv('Name,Email', ...['a', 'b', 'c', 'd'].map((name) => `${name},${name}@example.com`));
  const first = await t.import(file, t.template(calling('Message/Send', MAIL)));
  expect(first.errors).toEqual([
    { line: 3, ...said(/No such user/) },
    { line: 4, ...refusedBy('unknownOutcome', 'outcome_unknown', /effect is unknown/) },
  ]);
  refused.clear();
  expect(linesOf(await t.retry(first))).toEqual([4]);
  expect(mails.map(({ subject }) => subject)).toEqual(['For a', 'For c', 'For d', 'For b']);
  expect((await t.undo(first)).errors).toEqual([said(/called Message\/Send/)]);
});

on(
  'sqlite',
  'a wrong password or an unverified certificate stops the run, and the password is told nowhere',
  async (t) => {
    const file = csv('Name,Email', 'a,a@example.com', 'b,b@example.com');
    const options = t.template(calling('Message/Send', MAIL));
    const onAuth: NonNullable<Parameters<typeof startMailServer>[0]>['onAuth'] = ({ password }, _, done) =>
      password === 'right@one' ? done(null, { user: 'desk' }) : done(new Error(`${password} is wrong`));
    await mailServer(t, { onAuth, authOptional: false }, 'desk:hunter2hunter2@');
    const first = await t.import(file, options);
    expect(first).toMatchObject({
      status: 'error',
      errors: [said(/Cannot connect to the mail server/), { line: 2 }, { line: 3 }],
    });
    expect(JSON.stringify(first) + history(t)).not.toContain('hunter2');

    const subject = ['-subj', '/CN=mail', '-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', 'key', '-out', 'cert'];
    execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject], {
      cwd: t.folder,
      stdio: 'pipe',
    });
    const [cert, key] = ['cert', 'key'].map((name) => readFileSync(join(t.folder, name)));
    const secured = { onAuth, authOptional: false, allowInsecureAuth: false, disabledCommands: [], cert, key };
    await mailServer(t, secured, 'desk:right%40one@');
    expect((await t.retry(first)).errors[0]).toEqual({ ...said(/certificate/), retryable: false });
    const { mails } = await mailServer(t, secured, 'desk:right%40one@', '&sslrootcert=cert');
    expect((await t.retry(first)).status).toBe('completed');
    expect(mails).toHaveLength(2);
  },
);

on('sqlite', 'a webhook is waited for, and a post that it may have taken is not repeated', async (t) => {
  let [isMended, isBusy] = [false, true];
  const posts = await webhook(
    t,
    (body) => {
      if (isBusy) {
        isBusy = false;
        return [429, '', { 'retry-after': '0' }];
      }
      if (body.includes('lost')) return undefined;
      if (isMended || body.includes('fine')) return [200];
      return body.includes('moved')
        ? [307, '', { location: '/elsewhere' }]
        : [500, 'no 0123456789abcdefghij, no sesame-open'];
    },
    { headers: { authorization: 'Bearer sesame-open' } },
  );
  const first = await t.import(
    csv('k', 'fine', 'bad', 'lost', 'moved'),
    t.template(calling('Message/Send', { connection: 'chat', text: '{{ k }}' })),
  );
  expect(first.errors).toEqual(
    [
      said(/answered 500/),
      refusedBy('unknownOutcome', 'outcome_unknown', /effect is unknown/),
      said(/not redirected/),
    ].map((each, i) => ({
      line: i + 3,
      ...each,
    })),
  );
  expect(JSON.stringify(first) + history(t)).not.toMatch(/abcdefghij|sesame/);
  isMended = true;
  await t.retry(first);
  expect(posts.map(({ body }) => body)).toEqual(
    ['fine', 'fine', 'bad', 'lost', 'moved', 'bad', 'moved'].map((each) => ({ text: each })),
  );
  expect(posts[5]?.headers).toMatchObject({ authorization: 'Bearer sesame-open', 'idempotency-key': `${first.run}-3` });
});

on('sqlite', 'a JSON template keeps a value inside its string, and with no template the row is posted', async (t) => {
  const posts = await webhook(t, () => [204]);
  t.file('templates/card.json', '{"title": "{{ k }}"}');
  const file = csv('k,_Tag', '"a"", ""admin"": ""yes",x');
  await t.import(file, t.template(calling('Message/Send', { connection: 'chat', template: 'card.json' })));
  await t.import(file, t.template(calling('Message/Send', { connection: 'chat' })));
  expect(posts.map(({ body }) => body)).toEqual([{ title: 'a", "admin": "yes' }, { k: 'a", "admin": "yes' }]);
});

on('sqlite', "a webhook's own header takes the place of the usual one, in any case", async (t) => {
  const posts = await webhook(t, () => [204], { headers: { 'Content-Type': 'application/vnd.api+json' } });
  await t.import(csv('k', 'a'), t.template(calling('Message/Send', { connection: 'chat' })));
  expect(posts[0]?.headers['content-type']).toBe('application/vnd.api+json');
});

on('sqlite', 'a secret that holds a shorter one is hidden whole', async (t) => {
  const headers = { 'x-account': 'acme-shop', 'x-key': 'acme-shop.k7q2m9x4' };
  await webhook(t, () => [401, 'no such key: acme-shop.k7q2m9x4'], { headers });
  const result = await t.import(csv('k', 'a'), t.template(calling('Message/Send', { connection: 'chat' })));
  expect(result.errors).toContainEqual(expect.objectContaining(said(/answered 401/)));
  expect(JSON.stringify(result) + history(t)).not.toContain('k7q2m9x4');
});

on('sqlite', 'a mail merge needs only a file', async (t) => {
  const { mails, host } = await mailServer(t);
  t.file('lading.yaml', '');
  t.file('people.csv', csv('Name,Email', 'Ada,ada@example.com'));
  const given = [
    `connection=smtp://${host}`,
    'to={Email}',
    'subject=Hello {{ name | upcase }}',
    'text=Dear {{ name }}',
  ];
  const { exit } = await t.start([
    'batch',
    'people.csv',
    '--method',
    'Message/Send',
    ...given.flatMap((each) => ['--with', each]),
  ]).done;
  expect([exit, mails]).toMatchObject([0, [{ subject: 'Hello ADA', text: expect.stringContaining('Dear Ada') }]]);
  expect(existsSync(join(t.folder, 'lading.db'))).toBe(false);
});

on('sqlite', 'the example of a mail merge sends the rows that are not completed', async (t) => {
  const { mails, host } = await mailServer(t);
  cpSync(join(ROOT, 'examples/mail-merge'), t.folder, { recursive: true });
  t.file('lading.yaml', readFileSync(join(t.folder, 'lading.yaml'), 'utf8').replace('localhost:1025', host));
  expect((await t.start(['import', 'arrivals.csv', '--template', 'arrivals']).done).exit).toBe(0);
  expect(mails).toMatchObject([
    { subject: 'Shipment S-101 has arrived', text: expect.stringContaining('on 9 March 2025.\nPlease collect') },
    { to: [{ name: 'Bosun & Co', address: 'bosun@example.com' }] },
  ]);
});

on('sqlite', 'no mail goes out with a {Heading} unfilled', async (t) => {
  const { mails } = await mailServer(t);
  for (const given of [{ subject: '{{ name }} / {Name}' }, { template: undefined, text: 'hi {Name}' }])
    expect(
      await t.import(csv('Name,Email', 'a,a@example.com'), t.template(calling('Message/Send', { ...MAIL, ...given }))),
    ).toMatchObject({ status: 'validation_error', errors: [said(/would not be filled in/)] });
  expect(mails).toEqual([]);
});

on('sqlite', 'a cell that looks like an encoded word arrives as it is written', async (t) => {
  const { mails } = await mailServer(t);
  const word = '=?utf-8?b?SGk=?=';
  const names = [word, `Zoë ${word}`, `${word} `.repeat(8).trim()];
  await t.import(
    csv('Name,Email', ...names.map((name) => `${name},a@example.com`)),
    t.template(calling('Message/Send', { ...MAIL, subject: '{Name}', from: '{Name} <desk@example.com>' })),
  );
  expect(mails).toMatchObject(names.map((name) => ({ subject: name, from: { name }, to: [{ name }] })));
  expect(mails[0]?.headers.find(({ key }) => key === 'to')?.value).toMatch(/^=\?UTF-8\?B\?/);
});
