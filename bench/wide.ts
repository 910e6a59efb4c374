// The same number of cells, of the same types, in a table of 12 columns and in one of 200.
import { join } from 'node:path';
import { type Bench, type Contender, lading, race, scrambled, writeRows } from './harness.js';

const WIDTHS = [12, 200];
const KINDS: [type: string, value: (n: number) => string | number][] = [
  ['varchar(20)', (n) => `text ${n % 99_991}`],
  ['integer', (n) => n % 10_000],
  ['decimal(10,2)', (n) => `${n % 900}.${10 + (n % 90)}`],
  ['date', (n) => `2026-0${(n % 9) + 1}-${10 + (n % 19)}`],
];

const fieldsOf = (width: number) =>
  Array.from({ length: width - 1 }, (_, i) => ({ name: `c${i}`, kind: KINDS[i % KINDS.length] as (typeof KINDS)[0] }));

function fileOf({ folder, rows }: Bench, width: number, isNextDay: boolean): string {
  const fields = fieldsOf(width);
  const count = Math.round(((rows * 12) / width) * (isNextDay ? 1.01 : 1));
  const path = join(folder, `${width}-${isNextDay ? 'next' : 'first'}.csv`);
  return writeRows(path, `ref,${fields.map(({ name }) => name)}`, count, (i) => {
    const values = fields.map(({ kind: [, value] }, c) => value(scrambled(i * width + c)));
    if (isNextDay && i % 25 === 0) values[0] = 'changed';
    return `S${scrambled(i).toString(36)},${values}`;
  });
}

export function wide(bench: Bench): Promise<void> {
  const tableOf = (width: number) =>
    `CREATE TABLE t${width} (id $ID, ref varchar(20) NOT NULL UNIQUE, ${fieldsOf(width).map(({ name, kind }) => `${name} ${kind[0]}`)});`;
  const contenderOf = (width: number): [string, Contender] => {
    const files = { first: fileOf(bench, width, false), next: fileOf(bench, width, true) };
    const run = lading('--table', `t${width}`, '--key', 'ref');
    return [`${width} columns`, (url, day) => run(url, files[day as keyof typeof files])];
  };
  return race(bench, {
    schema: WIDTHS.map(tableOf).join(''),
    days: { 'first load': 'first', 'next day': 'next' },
    contenders: Object.fromEntries(WIDTHS.map(contenderOf)),
    digest: 'SELECT 1',
  });
}
