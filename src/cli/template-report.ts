// What the template commands did, for people.
import type { NewTemplateResult, Problem, TemplateList, TemplateResult } from '../index.js';
import { problemLine } from './report.js';
import { harmless, type Paint } from './terminal.js';

export const errorLines = (errors: Problem[], paint: Paint) =>
  errors.map((error) => problemLine(error, paint('red', '✗'), paint));

function aligned(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(harmless));
  const width = (i: number) => Math.max(...cells.map((row) => row[i]?.length ?? 0));
  const widths = cells[0]?.map((_, i) => width(i)) ?? [];
  return cells.map((row) =>
    row
      .map((cell, i) => cell.padEnd(widths[i] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function writtenReport({ files, warnings }: TemplateResult, paint: Paint): string[][] {
  return [
    warnings.map((warning) => problemLine(warning, paint('yellow', '!'), paint)),
    [paint('green', harmless(`Wrote ${files.join(' and ')}.`))],
  ];
}

export function newReport(result: NewTemplateResult, paint: Paint): string[][] {
  const rows = result.links.map(({ column, field }) => [
    `  ${column}`,
    '→',
    result.key?.includes(field) ? `${field} (key)` : field,
  ]);
  return [aligned(rows), ...writtenReport(result, paint)];
}

export function listReport({ templates }: TemplateList, paint: Paint): string[][] {
  if (templates.length === 0)
    return [['There are no templates. Make one with: lading template new NAME --sample FILE']];
  const [heads = '', ...lines] = aligned([
    ['name', 'tables', 'description'],
    ...templates.map(({ name, tables, description }) => [name, tables.join(', '), description?.trim() ?? '']),
  ]);
  const errors = templates.flatMap((template) => template.errors);
  return [[paint('dim', heads), ...lines], errorLines(errors, paint)];
}
