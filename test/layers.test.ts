// Holds the folders of src/ to the order that docs/architecture.md gives.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const SOURCE = fileURLToPath(new URL('../src', import.meta.url));

/** Lowest first. A layer may import only itself and those before it. */
const LAYERS = [
  'core',
  'values',
  'formula',
  'config',
  'sources',
  'remote',
  'targets',
  'mapping',
  'history',
  'methods',
  'run',
  'automation',
  'authoring',
  'server',
  'index',
  'cli',
];

/** Any relative path to a module, so that types, dynamic imports and the modules of threads count too. */
const MODULE_PATH = /(?<=')\.\.?\/[^']+(?=\.js')/g;

const layerOf = (path: string) => path.split(sep)[0]?.replace(/\.ts$/, '') ?? '';

const files = readdirSync(SOURCE, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));

const imports = files.flatMap((file) =>
  (readFileSync(join(SOURCE, file), 'utf8').match(MODULE_PATH) ?? []).map((path) => ({
    from: file,
    to: relative(SOURCE, join(SOURCE, dirname(file), path)),
  })),
);

test('every file of src/ is in a layer', () => {
  expect(new Set(files.map(layerOf))).toEqual(new Set(LAYERS));
});

test('no layer imports a later one', () => {
  const rank = (path: string) => LAYERS.indexOf(layerOf(path));
  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(({ from, to }) => rank(to) > rank(from))).toEqual([]);
});

const page = readFileSync(join(SOURCE, '../docs/architecture.md'), 'utf8');

test('every file and folder that the architecture page names exists', () => {
  const paths = ['src', 'web', 'test'].flatMap((top) =>
    readdirSync(join(SOURCE, '..', top), { recursive: true, encoding: 'utf8' }).map((path) => `/${top}/${path}`),
  );
  const named = page.match(/(?<=`)[a-z][\w/.-]*(?:\.ts|(?=\/`))/g) ?? [];
  expect(named.length).toBeGreaterThan(LAYERS.length);
  const exists = (name: string) => paths.some((path) => `${path}/`.includes(`/${name}/`));
  expect(named.filter((name) => !exists(name))).toEqual([]);
});

test('the architecture page lists the layers in this order', () => {
  const table = page.slice(page.indexOf('## Layers')).split('\n## ')[0] ?? '';
  expect(table.match(/(?<=^\| `)\w+/gm)).toEqual(LAYERS);
});
