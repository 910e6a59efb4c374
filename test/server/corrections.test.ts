import { expect } from 'vitest';
import { furnish, serving } from '../support/serving.js';
import { csv, on, range, said } from '../support/trial.js';

on(
  'sqlite',
  'the rows that are still failed are paged with their values, and only an upload can be mended by its importer',
  async (t) => {
    await furnish(t);
    t.file(
      'templates/pulled.yaml',
      `source: {format: query, query: "SELECT 'q' AS sku, 'x' AS qty"}\nrecords: [{table: stock}]\n`,
    );
    const { ask, tokenFor } = await serving(t);
    const token = await tokenFor('importer');
    const body = csv('sku,qty', ...range(6, (i) => `s${i},${i % 2 ? 'x' : i}`));
    const { run } = await ask('POST /api/imports?template=stock', { body, token });
    const mend = (id: string, line: number) =>
      ask(`POST /api/runs/${id}/retry`, { json: { mends: [{ line, cells: { qty: '7' } }] }, token });
    const retried = await mend(run, 3);
    expect(await ask(`GET /api/runs/${run}/failures?offset=1&limit=5`)).toMatchObject({
      columns: ['sku', 'qty'],
      rows: [{ line: 7, cells: ['s5', 'x'], error: { column: 'qty' } }],
      total: 2,
    });
    expect((await ask(`GET /api/runs?retryOf=${run}`)).runs).toMatchObject([{ run: retried.run, status: 'completed' }]);
    expect((await ask(`GET /api/runs?retryOf=${run}&parent=${run}`)).runs).toEqual([]);
    await t.has("SELECT qty FROM stock WHERE sku = 's1'", '7');

    const pulled = await ask('POST /api/imports?template=pulled', { token });
    expect(await mend(pulled.run, 1)).toMatchObject({ code: 403, errors: [said(/were not uploaded/)] });
  },
);
