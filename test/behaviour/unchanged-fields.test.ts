// One record's change to a field must not respell that field in other records, where the file only repeats its value.
import { expect } from 'vitest';
import type { Kind } from '../support/database.js';
import { LONG, SHORT } from '../support/fast-paths.js';
import { ALL, counts, on } from '../support/trial.js';

/** A type, a stored value as SQL, the same value as a file has it, and another value. */
type Sample = [type: string, stored: string, same: string, other: string];

const UUID = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
const SAMPLES: Record<Kind, Sample[]> = {
  sqlite: [
    ['datetime', "'2025-03-09T14:05:00.000Z'", '2025-03-09 14:05', '2025-04-01 08:00'],
    ['time', "'14:05:00.000000'", '14:05', '08:00'],
    ['uuid', `'${UUID.toUpperCase()}'`, UUID, UUID.replace('a', 'b')],
    ['', '2.0', '2', '3'],
  ],
  postgres: [
    ['numeric', '1.50', '1.5', '2'],
    ['numeric[]', "'{1.50}'", '[1.5]', '[2]'],
    ['jsonb', `'{"a": 1.50}'`, '"{""a"":1.5}"', '[]'],
    ['float8', "'-0'", '0', '2'],
  ],
  mysql: [
    ['decimal(6,2)', '1.50', '1.5', '2'],
    ['json', `'{"a": 1.50}'`, '"{""a"": 1.50}"', '[]'],
    ['float', '0.1', '0.1', '0.7'],
    ["enum('2','1')", "'1'", '1', '2'],
  ],
};

for (const [way, layout, mode] of [
  ['a short file', SHORT, 'bulk'],
  ['a long file', LONG, 'bulk'],
  ['rows mode', SHORT, 'rows'],
] as const) {
  on(ALL, `an unchanged field of a changed record keeps its bytes, in ${way}`, async (t) => {
    const samples = SAMPLES[t.kind];
    const names = samples.map((_, i) => `f${i}`);
    const [stored, same, other] = ([1, 2, 3] as const).map((part) => samples.map((sample) => sample[part]));
    await t.sql(`CREATE TABLE t (id integer PRIMARY KEY, n integer, ${samples.map(([type], i) => `f${i} ${type}`)});
      INSERT INTO t VALUES (1, 1, ${stored}), (2, 1, ${stored})`);
    const asText = { sqlite: 'quote(#)', postgres: '#::text', mysql: 'CAST(# AS CHAR)' }[t.kind];
    const read = () => t.rows(`SELECT n, ${names.map((name) => asText.replace('#', name))} FROM t ORDER BY id`);
    const before = await read();

    const file = layout.file(`id,n,${names},pad`, `1,2,${same},x`, `2,1,${other},x`);
    const run = await t.load(file, t.template({ mode, records: [{ table: 't' }] }));
    expect(run.records.t).toEqual(counts(0, 2));
    const [first, second] = await read();
    expect(first).toEqual(before[0]?.with(0, '2'));
    expect(second?.filter((value, i) => value === before[1]?.[i])).toEqual(['1']);

    expect((await t.undo(run)).status).toBe('undone');
    expect(await read()).toEqual(before);
  });
}
