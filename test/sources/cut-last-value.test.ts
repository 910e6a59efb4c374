import { expect } from 'vitest';
import { on, said } from '../support/trial.js';

on('sqlite', 'a last value that looks cut is named in a warning, and other files get none', async (t) => {
  await t.sql('CREATE TABLE pay (ref text PRIMARY KEY, amount text)');
  const warningsOf = async (content: string | Buffer) => (await t.load(content, { table: 'pay' })).warnings;
  const cut = (line: number, value: string) => [{ line, column: 'amount', value, ...said(/may be cut off/) }];
  expect(await warningsOf('ref,amount\r\nA,100\r\nB,25')).toMatchObject(cut(3, '25'));
  expect(await warningsOf('ref,amount\nA,100\nB,')).toMatchObject(cut(3, ''));
  expect(await warningsOf('ref,amount\nA,1.00\nB,\nC,2500.5')).toMatchObject(cut(4, '2500.5'));
  expect(await warningsOf(Buffer.from('\ufeffref,amount\nA,100\nB,25', 'utf16le'))).toMatchObject(cut(3, '25'));
  for (const whole of ['A,100\nB,25\n', 'A,100\nB,"25"', 'A,100\nB,250', 'A,\nB,', 'B,2', 'A,100\nB,25\n\x1a'])
    expect([whole, await warningsOf(`ref,amount\n${whole}`)]).toEqual([whole, []]);
  expect(await warningsOf(Buffer.from('\ufeffref,amount\nA,100\nB,25\n', 'utf16le'))).toEqual([]);
});
