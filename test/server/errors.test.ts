import { expect } from 'vitest';
import { furnish, serving } from '../support/serving.js';
import { csv, on } from '../support/trial.js';

on('sqlite', "the API's own errors have codes, and OpenAPI requires one", async (t) => {
  await furnish(t, { server: { maxUpload: '1KB', rateLimit: 12 } });
  const { ask, tokenFor } = await serving(t);
  const viewer = await tokenFor('viewer');
  const cases = [
    ['GET /api/me', { token: 'wrong' }, 401, { code: 'unauthenticated', retryable: false }],
    ['GET /api/tokens', { token: viewer }, 403, { code: 'forbidden', retryable: false }],
    ['GET /api/nothing', {}, 404, { code: 'not_found' }],
    ['GET /api/runs/none', {}, 404, { code: 'run_not_found' }],
    ['GET /api/templates/none', {}, 404, { code: 'template_not_found' }],
    ['GET /api/runs?limit=0', {}, 400, { code: 'invalid_request' }],
    ['PUT /api/templates/log', { json: { text: 'label: x', version: 'old' } }, 409, { code: 'version_conflict' }],
    ['POST /api/plans?template=log', { body: 'n\n'.repeat(1000) }, 413, { code: 'request_too_large' }],
  ] as const;
  for (const [line, sent, status, issue] of cases)
    expect(await ask(line, sent), line).toMatchObject({ code: status, errors: [issue] });

  const burst = await Promise.all(Array.from({ length: 30 }, () => ask('GET /api/me', { token: viewer })));
  expect(burst.find(({ code }) => code === 429)).toMatchObject({ errors: [{ code: 'rate_limited', retryable: true }] });

  const { properties, required } = (await ask('GET /openapi.json')).components.schemas.Problem;
  expect(required).toEqual(['code', 'message']);
  expect(Object.keys(properties)).toEqual(expect.arrayContaining(['remedy', 'retryable']));
});

on('sqlite', 'a remedy is data, and only an administrator can override a guard', async (t) => {
  await furnish(t);
  const { ask, tokenFor } = await serving(t);
  const append = (query = '', token?: string) =>
    ask(`POST /api/imports?template=log&filename=in.csv${query}`, { body: csv('n', '1'), token });
  await append();
  expect((await append('&override=staleRows')).errors).toMatchObject([
    { message: expect.not.stringContaining('--'), remedy: { setting: 'override', value: 'duplicates' } },
  ]);
  expect((await append('&override=duplicates', await tokenFor('importer'))).code).toBe(403);
  expect((await append('&override=everything')).code).toBe(400);
  expect((await append('&override=staleRows,duplicates')).code).toBe(200);
  await t.has('SELECT n FROM log', '1', '1');
});
