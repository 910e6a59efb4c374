import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { redact } from '../../src/core/secrets.js';
import { furnish, serving } from '../support/serving.js';
import { on } from '../support/trial.js';

test.each([
  [
    's3://b/k?region=eu&secretAccessKey=a/b+c=&sessionToken=d',
    's3://b/k?region=eu&secretAccessKey=***&sessionToken=***',
  ],
  ['{from: "sftp://u@h/f?key=k&passphrase=a,b}c"}', '{from: "sftp://u@h/f?key=***&passphrase=***"}'],
  ['{from: https://h/f?sig=abc}', '{from: https://h/f?sig=***}'],
  [
    "{from: 'https://h/f?format=csv&X-Amz-Signature=abc', as: f}",
    "{from: 'https://h/f?format=csv&X-Amz-Signature=***', as: f}",
  ],
  ['https://h/f?abc123 and https://abc123@h/f', 'https://h/f?*** and https://***@h/f'],
  [`'"https://h/f?id=" & {a.id} & "&api_key=abc"'`, `'"https://h/f?id=" & {a.id} & "&api_key=***"'`],
  [`{from: https://h/f?sig=\${SIG}}`, `{from: https://h/f?sig=\${SIG}}`],
  ['postgres://u@h/db?schema=shop&sslmode=require', 'postgres://u@h/db?schema=shop&sslmode=require'],
  ['Did you mean "a"? WHERE flags&4=4 AND a = ?', 'Did you mean "a"? WHERE flags&4=4 AND a = ?'],
])('%s is shown as %s', (text, shown) => expect(redact(text)).toBe(shown));

const PIPELINE = `steps:
  - fetch: {as: a, from: "s3://drop/in.csv?endpoint=http://127.0.0.1:1&secretAccessKey=LEAK1&sessionToken=LEAK2"}
  - fetch: {as: b, from: "sftp://u@127.0.0.1:1/in.csv?key=keys/k&passphrase=LEAK3"}
  - fetch: {as: c, from: "http://127.0.0.1:1/in.csv?access_token=LEAK4&api_key=LEAK5"}
  - invoke:
      method: Partner/Call
      with:
        apiKey: LEAK6
        headers: {Authorization: Bearer LEAK7}
        clientSecret: |
          LEAK8
          LEAK9
        region: west
`;

on('sqlite', 'a viewer reads no secret of a pipeline, and a save keeps them all', async (t) => {
  await furnish(t);
  const path = t.file('pipelines/p.yaml', PIPELINE);
  const { ask, tokenFor } = await serving(t, '--no-work');
  const token = await tokenFor('viewer');
  const { text, version } = await ask('GET /api/pipelines/p', { token });
  expect(JSON.stringify([text, await ask('GET /api/pipelines', { token })])).not.toContain('LEAK');
  expect(parse(text).steps[3].invoke.with).toMatchObject({ apiKey: '***', region: 'west' });
  await ask('PUT /api/pipelines/p', { json: { text: text.replace('west', 'east'), version } });
  expect(readFileSync(path, 'utf8')).toBe(PIPELINE.replace('west', 'east'));
});
