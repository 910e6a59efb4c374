import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { csv, on, type Trial } from '../support/trial.js';
import { calling } from './support.js';

/** Gives each row's document, or the reason that it has none. The columns are `a` and `b`. */
async function filled(t: Trial, template: string, source: string, ...rows: string[]): Promise<string[]> {
  t.file(`templates/${template}`, source);
  const { errors } = await t.import(
    csv('id,a,b', ...rows.map((row, i) => `${i},${row}`)),
    t.template(calling('Document/Generate', { template, to: '../out/{id}' })),
  );
  return rows.map(
    (_, i) =>
      errors.find(({ line = i + 2 }) => line === i + 2)?.message ?? readFileSync(join(t.folder, `out/${i}`), 'utf8'),
  );
}

const NOT_PLAIN = expect.stringMatching(/is not a plain number/);

on('sqlite', 'numbers are ordered exactly, text as text, and a mix of them fails the row', async (t) => {
  const source = ['<', '<=', '>', '>='].map((sign) => `{% if a ${sign} b %}[${sign}]{% endif %}`).join('');
  const cases = {
    '100,20': '[>][>=]',
    '9,10': '[<][<=]',
    '-0.5,-0.25': '[<][<=]',
    '1.50,1.5': '[<=][>=]',
    '9007199254740993,9007199254740992': '[>][>=]',
    '2025-03-09,2025-10-01': '[<][<=]',
    'pear,apple': '[>][>=]',
    ',5': '',
    '"1,200",5': NOT_PLAIN,
    '$9,$10': NOT_PLAIN,
    '5,n/a': NOT_PLAIN,
  };
  expect(await filled(t, 'a.txt', source, ...Object.keys(cases))).toEqual(Object.values(cases));
  expect(await filled(t, 'a.txt', '{{ a > 500 }} {{ a > 0.0000001 }}', '1200,', '0,', '"1,200",')).toEqual([
    'true true',
    'false false',
    NOT_PLAIN,
  ]);
});

on('sqlite', 'a cell equals a number by its value, and a text by its letters', async (t) => {
  const source =
    '{{ a == 7 }} {{ a != 7 }} {{ a == "7" }} {% case a %}{% when 1, 7 %}seven{% when blank %}blank{% else %}other{% endcase %}';
  expect(await filled(t, 'a.txt', source, '7,', '07.0,', 'n/a,', ',', '"7,0",')).toEqual([
    'true false true seven',
    'true false false seven',
    'false true false other',
    'false true false blank',
    NOT_PLAIN,
  ]);
});

on('sqlite', 'a list of numbers is sorted, searched and added as numbers', async (t) => {
  const list = '{% assign list = a | split: ";" %}';
  const source = `${list}{{ list | sort | join }} {{ list contains 9 }} {{ list | group_by_exp: "x", "x" | sort: "name" | map: "name" | first }}`;
  expect(await filled(t, 'a.txt', source, '10;9;100,', 'b;a,', '"1,200;5",')).toEqual([
    '9 10 100 true 9',
    'a b false a',
    NOT_PLAIN,
  ]);
  expect(await filled(t, 'a.txt', `${list}{{ list | sum }}`, '0.1;0.2,', '"1,200;5",')).toEqual(['0.3', NOT_PLAIN]);
});
