import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import PizZip from 'pizzip';
import { expect } from 'vitest';
import { csv, linesOf, on, said, type Trial } from '../support/trial.js';
import { calling, outcomesOf } from './support.js';

const read = (t: Trial, name: string) => readFileSync(join(t.folder, name), 'utf8');

function documents(t: Trial, template: string, content: string | Buffer, to?: string) {
  t.file(`templates/${template}`, content);
  return t.template(calling('Document/Generate', { template, to }));
}

function docx(...runs: string[]): Buffer {
  const schemas = 'http://schemas.openxmlformats.org';
  const main = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml';
  const body = runs.map((run) => `<w:r><w:t>${run}</w:t></w:r>`).join('');
  return new PizZip()
    .file(
      '[Content_Types].xml',
      `<Types xmlns="${schemas}/package/2006/content-types"><Override PartName="/word/document.xml" ContentType="${main}"/></Types>`,
    )
    .file(
      'word/document.xml',
      `<w:document xmlns:w="${schemas}/wordprocessingml/2006/main"><w:body><w:p>${body}</w:p></w:body></w:document>`,
    )
    .generate({ type: 'nodebuffer' });
}

on(
  'sqlite',
  "a value is escaped, is never a template, and cannot leave the folder or take another row's file",
  async (t) => {
    const options = documents(
      t,
      'letter.html',
      '<p title="{{ client_name }}">{{ ["Client Name"] }}</p>',
      '../out/{Code}.html',
    );
    const file = csv('Code,Client Name', 'a,"<i>""{{ code }}"', '../b,x', '/etc/c,x', ',x', '..\\d,x');
    expect(linesOf(await t.plan(file, options))).toEqual([3, 4, 5, 6]);
    expect(existsSync(join(t.folder, 'out'))).toBe(false);
    const result = await t.import(`${file}A,other\n`, options);
    expect(result.errors.at(-1)).toEqual({ line: 7, ...said(/is the document of line 2/) });
    expect(linesOf(await t.retry(result))).toEqual([3, 4, 5, 6, 7]);
    expect(readdirSync(join(t.folder, 'out'))).toEqual(['a.html']);
    const expected = '<p title="&lt;i&gt;&#34;{{ code }}">&lt;i&gt;&#34;{{ code }}</p>';
    const [first] = await outcomesOf(t, result);
    expect(first).toMatchObject({ outcome: 'invoked', method: 'Document/Generate', result: { file: 'out/a.html' } });
    expect([read(t, 'out/a.html'), read(t, `.lading/runs/${result.run}/documents/2.html`)]).toEqual([
      expected,
      expected,
    ]);
  },
);

on('sqlite', 'a link inside the folder is not followed', async (t) => {
  for (const name of ['out', 'elsewhere']) mkdirSync(join(t.folder, name));
  symlinkSync(join(t.folder, 'elsewhere'), join(t.folder, 'out/west'));
  const result = await t.import(
    csv('Region', 'west', 'east', '..'),
    documents(t, 'a.txt', '<{{ region }}>', '../out/{Region}/a.txt'),
  );
  expect([linesOf(result), readdirSync(join(t.folder, 'elsewhere')), read(t, 'out/east/a.txt')]).toEqual([
    [2, 4],
    [],
    '<east>',
  ]);
});

on('sqlite', 'a filter fails the row where it would have to guess', async (t) => {
  const options = documents(
    t,
    'a.txt',
    '{{ n | plus: 0.2 }} {{ day | date: "%d %b %H:%M" }}{% if note %}!{% endif %}',
    '../{n}.txt',
  );
  const result = await t.load(
    csv('n,day,note', '0.1,2025-03-09 01:30,', '"1,234",2025-03-09,', '2,03/04/2025,'),
    options,
  );
  expect([linesOf(result), read(t, '0.1.txt')]).toEqual([[3, 4], '0.3 09 Mar 01:30']);
});

on(
  'sqlite',
  'a template that names what the file lacks, or could skip the escaping, is refused before any row',
  async (t) => {
    const file = csv('Name', 'Ada');
    expect(await t.import(file, documents(t, 'a.html', '{{ nmae }}'))).toMatchObject({
      status: 'validation_error',
      errors: [said(/Did you mean "Name"/)],
    });
    for (const source of ['{% echo name %}', '{% include name %}', '{{ name | nonesuch }}'])
      expect((await t.import(file, documents(t, 'a.html', source))).errors).toEqual([
        expect.objectContaining(said(/cannot be used/)),
      ]);
    expect((await t.import(file, documents(t, 'a.docx', docx('{@Name}')))).errors).toEqual([
      expect.objectContaining(said(/cannot be used/)),
    ]);
  },
);

on('sqlite', 'a .docx is filled in, however its tags are split or written', async (t) => {
  for (const runs of [
    ['Dear {Client ', 'Name}{#Note}, {Note}{/Note}.'],
    ['Dear {', '{ client_name }}.'],
  ]) {
    const result = await t.load(
      csv('Client Name,Note,n', 'A & <B> {n},,1', 'bell\x07,,2'),
      documents(t, 'a.docx', docx(...runs), '../{n}.docx'),
    );
    const xml = new PizZip(readFileSync(join(t.folder, '1.docx'))).file('word/document.xml')?.asText();
    expect([linesOf(result), xml?.replace(/<[^>]*>/g, '')]).toEqual([[3], 'Dear A &amp; &lt;B&gt; {n}.']);
  }
});

on('sqlite', 'a {Heading} that would stay unfilled is refused before any row', async (t) => {
  const file = csv('Name,R&D', '{Name},x');
  t.file('templates/part.txt', '{% if name %}{name}{% endif %}');
  for (const [template, content, remedy] of [
    ['a.docx', docx('{{ na', 'me }} {Na', 'me}'), '{{Name}}'],
    ['a.docx', docx('{{ name }} {#R&amp;D}has{/R&amp;D}'), '{{#R&D}}'],
    ['a.html', '{R&D}', '{{ ["R&D"] }}'],
    ['a.txt', '{% include part.txt %}', '{{ Name }}'],
  ] as const) {
    const { status, errors } = await t.import(file, documents(t, template, content));
    expect([status, errors[0]?.message]).toEqual(['validation_error', expect.stringContaining(`as ${remedy}`)]);
  }
  await t.import(file, documents(t, 'a.txt', '{{ name }} {Other} {% raw %}{Name}{% endraw %}', '../a.txt'));
  expect(read(t, 'a.txt')).toBe('{Name} {Other} {Name}');
});
