import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { FUNCTION_REFERENCE, type FunctionReference } from '../../src/formula/reference.js';
import { shown } from './evaluate.js';

const MANUAL = fileURLToPath(new URL('../../docs/formulas.md', import.meta.url));

test.each(FUNCTION_REFERENCE)('$name gives the results of its examples', ({ name, examples }) => {
  expect(examples.length).toBeGreaterThan(0);
  for (const { formula, result } of examples) {
    expect(formula).toContain(`${name}(`);
    expect(shown(formula), formula).toBe(result);
  }
});

function tableRow({ signature, description, examples }: FunctionReference): string {
  const results = examples.map(({ formula, result }) => `\`${formula}\` is ${result ? `\`${result}\`` : 'blank'}`);
  return `| \`${signature}\` | ${description} | ${results.join('<br>')} |\n`;
}

test('the manual lists the functions as they are declared', async () => {
  const prose = /^.*?-->\n/s.exec(readFileSync(MANUAL, 'utf8'))?.[0];
  const tables = [...new Set(FUNCTION_REFERENCE.map(({ category }) => category))].map((category) => {
    const rows = FUNCTION_REFERENCE.filter((entry) => entry.category === category).map(tableRow);
    return `\n### ${category}\n\n| Function | Gives | Example |\n|---|---|---|\n${rows.join('')}`;
  });
  await expect(prose + tables.join('')).toMatchFileSnapshot(MANUAL);
});
