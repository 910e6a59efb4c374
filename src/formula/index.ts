export { compileFormula, type FormulaColumn, type FormulaResult } from './compile.js';
export { FormulaError, FormulaFailure } from './errors.js';
export { type Formula, parseFormula } from './parser.js';
