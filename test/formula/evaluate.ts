import { compileFormula, FormulaFailure, type FormulaResult, parseFormula } from '../../src/formula/index.js';
import { ColumnFormat } from '../../src/values/column-format.js';
import type { Notation } from '../../src/values/types.js';

export type Row = Record<string, string>;

export function evaluate(formula: string, row: Row = {}, notation: Notation = {}): FormulaResult {
  const cells = new Map(Object.entries(row));
  const columnOf = (name: string) => ({ value: () => cells.get(name), format: new ColumnFormat(notation, false) });
  return compileFormula(parseFormula(formula), columnOf, notation)(0);
}

/** The result's text, which is empty for a blank, or a failure's message after `failed: `. */
export function shown(formula: string, row?: Row, notation?: Notation): string {
  const result = evaluate(formula, row, notation);
  return result instanceof FormulaFailure ? `failed: ${result.message}` : (result?.text ?? '');
}
