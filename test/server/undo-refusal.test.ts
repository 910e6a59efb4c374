import { expect } from 'vitest';
import { furnish, serving } from '../support/serving.js';
import { csv, on } from '../support/trial.js';

on('sqlite', "a run's noUndo is the message that its undo would fail with", async (t) => {
  await furnish(t);
  t.file('templates/sweep.yaml', 'records: [{table: stock}]\nstatements: {import: "DELETE FROM log; {Merge.stock}"}\n');
  t.file('pipelines/p.csv', csv('sku,qty', 'p,1'));
  t.file('pipelines/p.yaml', 'steps: [{import: {from: p.csv, template: sweep}}]\n');
  const { ask } = await serving(t);
  const body = csv('sku,qty', 'a,1');

  for (const made of [
    await ask('POST /api/imports?template=sweep', { body }),
    await ask('POST /api/pipelines/p/runs'),
  ]) {
    const { noUndo } = await ask(`GET /api/runs/${made.run}`);
    expect(noUndo).toMatch(/cannot be undone, because its statement/);
    expect((await ask(`POST /api/runs/${made.run}/undo`)).errors).toEqual([
      { code: 'undo_impossible', message: noUndo },
    ]);
  }
  const { run } = await ask('POST /api/imports?template=stock', { body: csv('sku,qty', 'b,1') });
  expect(await ask(`GET /api/runs/${run}`)).not.toHaveProperty('noUndo');
});
