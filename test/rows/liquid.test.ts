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

on('sqlite', 'outside quotes, a cell adds no structure to JSON', async (t) => {
  const refused = expect.stringMatching(/is not a JSON number.*put quotes around/);
  const rows = ['-1.5e3,x', 'null,"""\\"', '"1,200",x', '"[1,2]",x', '007,x', ',x'];
  const expected = ['{"b\\"":"x","a":[-1.5e3]}', '{"b\\"":"\\"\\\\","a":[null]}', refused, refused, refused, refused];
  const source = '{"b\\"":"{{ b }}","a":[{{ a }}]}';
  t.file('templates/part.json', source);
  t.file('templates/frame.json', '{% block %}{% endblock %}');
  for (const each of [source, '{% include part.json %}', `{% layout frame.json %}${source}`])
    expect(await filled(t, 'a.json', each, ...rows)).toEqual(expected);
  expect(await filled(t, 'a.json', '["\\{{ a }}"]', '""",1,""",')).toEqual([expect.stringMatching(/backslash/)]);
});

on('sqlite', 'the json filter and a capture are escaped once in JSON', async (t) => {
  const source = `{% capture x %}to {{ a }}{% endcapture %}[{{ a | json }}, {{ a | split: "," | json }}, "{{ a | json }}",
    "{{ x }}", "{{ x | strip | raw }}", {{ x | json }}, {{ b | default: "null" }}]`;
  const [json = ''] = await filled(t, 'a.json', source, '"1,""2",');
  expect(JSON.parse(json)).toEqual(['1,"2', ['1', '"2'], '"1,\\"2"', 'to 1,"2', 'to 1,"2', 'to 1,"2', null]);
  expect(await filled(t, 'a.json', '[{{ a | json | append: b }}]', '1,",2"')).toEqual([
    expect.stringMatching(/is not a JSON number/),
  ]);
});

on('sqlite', 'a value is escaped once in HTML, and never becomes markup', async (t) => {
  const captures = '{% capture x %}{{ a }}{% endcapture %}{% capture bold %}<b>{{ x }}</b>{% endcapture %}';
  const once = '&lt;i&gt;&amp;\n%3C';
  const cases = {
    '{{ a | escape }}': once,
    '{{ a | escape_once }}': once,
    '{{ a | escape | raw }}': once,
    '{{ x }}': once,
    '{{ x | raw }}': once,
    '{{ x == a }} {{ x.size }} {{ x | size }}': 'true 8 8',
    '{{ x | slice: 0, 2 }}': '&lt;i',
    '{{ x | url_decode }}': '&lt;i&gt;&amp;\n&lt;',
    '{{ x | split: "i" | join: b }}': '&lt;&lt;u&gt;&gt;&amp;\n%3C',
    '{{ bold | append: b }}': `<b>${once}</b>&lt;u&gt;`,
    '{{ b | append: bold }}': `&lt;u&gt;<b>${once}</b>`,
    '{{ bold | escape }}': `&lt;b&gt;${once}&lt;/b&gt;`,
    '{{ a | newline_to_br }}': once.replace('\n', '<br />\n'),
    '{{ a | escape | newline_to_br | strip_newlines }}': once.replace('\n', '<br />'),
    '{{ a | escape | replace: "%3C", "<hr>" | raw }}': once.replace('%3C', '<hr>'),
    '{{ bold | url_decode }}': expect.stringMatching(/could break the markup/),
  };
  for (const [source, expected] of Object.entries(cases))
    expect(await filled(t, 'a.html', captures + source, '"<i>&\n%3C",<u>'), source).toEqual([expected]);
});
