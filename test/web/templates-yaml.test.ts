import { expect, test } from 'vitest';
import { insertAt, moveIn, renameAt, setAt } from '../../web/editing/yaml/edits.js';
import { type Path, readYaml } from '../../web/editing/yaml/values.js';

const TEXT = `# The top
label:   Orders   # shown
source:
  # none yet
parameters: {Ref: 007, Rate: 1.10}
records:
  # Who orders
  - table: clients # first
    key: [code]
    fields: # field: Column
      code: Code
      # name: Name

  - table: orders
    where: {kind: 0x1F}
    fields:
      total: {formula: "{A} * 1.10", on: insert}
statements:
  validate: |
    SELECT 1
    FROM t
round: true
`;

test.each<[Path, unknown, string, string]>([
  [['label'], 'a: b', 'Orders ', '"a: b" '],
  [['label'], 'a\nb', 'Orders   # shown', '|-   # shown\n  a\n  b'],
  [['label'], undefined, 'label:   Orders   # shown\n', ''],
  [['source', 'decimal'], ',', 'source:\n', 'source:\n  decimal: ","\n'],
  [['parameters', 'New'], '010', '1.10}', '1.10, New: "010"}'],
  [['parameters', 'Ref'], undefined, 'Ref: 007, ', ''],
  [['parameters', 'Ref'], '007', '', ''],
  [['records', 0, 'key'], ['code', 'day'], '[code]', '[code, day]'],
  [['records', 0, 'key'], [], '[code]', '[]'],
  [['records', 0, 'table'], undefined, 'table: clients # first\n    ', ''],
  [
    ['records', 0, 'fields', 'code'],
    { from: 'Code', required: true },
    'code: Code',
    'code: {from: Code, required: true}',
  ],
  [['records', 0, 'fields', 'code'], undefined, ' # field: Column\n      code: Code', ' {} # field: Column'],
  [['records', 1, 'fields', 'total', 'on'], undefined, ', on: insert', ''],
  [['statements', 'validate'], 'SELECT 2', '|\n    SELECT 1\n    FROM t', 'SELECT 2'],
  [['thresholds', 'failure'], 5, 'round: true\n', 'round: true\nthresholds:\n  failure: 5\n'],
])('setting %j to %j changes only its own characters', (path, value, before, after) => {
  expect(setAt(path, value)(TEXT)).toBe(TEXT.replace(before, after));
});

test('an item moves and goes with its comments', () => {
  const moved = moveIn(['records'], 0, 1)(TEXT);
  expect(moved).toContain('on: insert}\n\n  # Who orders\n  - table: clients # first');
  expect(moveIn(['records'], 1, 0)(moved)).toBe(TEXT);
  expect(setAt(['records', 0], undefined)(TEXT)).not.toMatch(/Who orders|name: Name/);
  expect(insertAt(['records'], 0, { table: 'a' })(TEXT)).toContain('records:\n  - table: a\n  # Who orders');
  expect(renameAt(['parameters', 'Ref'], 'No.')(TEXT)).toContain('{No.: 007,');
});

function* pathsIn(value: unknown, path: Path = []): Generator<Path> {
  if (path.length > 0) yield path;
  if (typeof value !== 'object' || value === null) return;
  for (const [name, each] of Object.entries(value))
    yield* pathsIn(each, [...path, Array.isArray(value) ? Number(name) : name]);
}

test('any value can be put at any place, in block, flow and JSON layouts', () => {
  const values = [
    undefined,
    '',
    '007',
    'a\n b\n',
    5,
    null,
    [],
    {},
    ['a', 'b', 'c'],
    { a: { b: [{ c: 1 }] } },
    [{ a: 1 }],
  ];
  const others = ['records:\n- table: a\n  key:\n  - b\n  - c\n- {table: d}', '{}', ''];
  for (const text of [TEXT, JSON.stringify(readYaml(TEXT).value, null, 2), ...others])
    for (const path of [...pathsIn(readYaml(text).value), ['new', 'inner']])
      for (const value of values)
        expect.soft(() => setAt(path, value)(text), JSON.stringify([text.slice(0, 9), path, value])).not.toThrow();
});

test('an edit that an anchor would carry elsewhere is refused', () => {
  expect(() => setAt(['a', 'x'], 2)('a: &same {x: 1}\nb: *same\n')).toThrow('YAML view');
  expect(() => setAt(['b', 'y'], 2)('a: &same {x: 1}\nb: *same\n')).toThrow('YAML view');
});
