import { at } from '../../core/lists.js';
import { ParseError } from '../../values/types.js';
import { equal } from '../compare.js';
import type { Context } from '../context.js';
import { AmbiguityFailure, FormulaFailure } from '../errors.js';
import {
  type Evaluate,
  failureFor,
  type Outcome,
  toBoolean,
  toDate,
  toNumber,
  toWhole,
  type Value,
} from '../values.js';
import { type Entry, eager, lazy, variadic } from './declaration.js';
import { condition, nonBlank, orNull } from './parameters.js';

const NO_CONDITION = new FormulaFailure(
  'No condition of IFS is true. For all other rows, end it with TRUE and a result',
);
const NO_CASE = new ParseError('matches no case of SWITCH. Add it, or end the list with a result for all others');
const NO_BLANK_CASE = new FormulaFailure(`A blank ${NO_CASE.reason}`);

const anything = (name = 'value') => orNull(nonBlank<Value>(name, (value) => value));
const isCaught = (outcome: unknown) => outcome instanceof FormulaFailure && !(outcome instanceof AmbiguityFailure);

/** Evaluates conditions in order, and stops at the first that equals `decisive`. */
function shortCircuit(decisive: boolean): Entry['compile'] {
  return (args) => (row) => {
    for (const arg of args) {
      const result = toBoolean(arg(row));
      if (result !== !decisive) return result;
    }
    return !decisive;
  };
}

function branches(args: Evaluate[], otherwise: Evaluate): Evaluate {
  return (row) => {
    for (let i = 0; i + 1 < args.length; i += 2) {
      const holds = toBoolean(at(args, i)(row));
      if (holds !== false) return holds === true ? at(args, i + 1)(row) : holds;
    }
    return otherwise(row);
  };
}

function readsAs(convert: (value: Value, context: Context) => Outcome) {
  return ([value]: [Value | null], context: Context) => {
    if (value === null || typeof value === 'boolean') return false;
    const result = convert(value, context);
    return result instanceof AmbiguityFailure ? result : !isCaught(result);
  };
}

export const LOGIC = [
  lazy('IF', 'condition, then, [else]', {
    description: 'One of two results. With no `else`, a false condition gives a blank.',
    examples: { 'IF(2 > 1, "big", "small")': 'big', 'IF(FALSE, 1)': '' },
    min: 2,
    max: 3,
    compile: (args) => branches(args, args[2] ?? (() => undefined)),
  }),
  lazy('IFS', 'condition, result, ...', {
    description: 'The result after the first true condition. Fails if none is true.',
    examples: { 'IFS(1 > 2, "a", TRUE, "b")': 'b' },
    min: 2,
    step: 2,
    compile: (args) => branches(args, () => NO_CONDITION),
  }),
  lazy('SWITCH', 'value, case, result, ..., [else]', {
    description: 'The result after the first case that equals the value. Fails if none does and there is no `else`.',
    examples: { 'SWITCH("m", "F", "female", "M", "male", "other")': 'male' },
    min: 3,
    compile: (args, context) => (row) => {
      const value = at(args, 0)(row);
      if (value instanceof FormulaFailure) return value;
      for (let i = 1; i + 1 < args.length; i += 2) {
        const option = at(args, i)(row);
        const same = option instanceof FormulaFailure ? option : equal(value, option, context);
        if (same !== false) return same === true ? at(args, i + 1)(row) : same;
      }
      if (args.length % 2 === 0) return at(args, args.length - 1)(row);
      return value === undefined ? NO_BLANK_CASE : failureFor(value, NO_CASE);
    },
  }),
  lazy('CHOOSE', 'position, result, ...', {
    description: 'The result at a position, from 1.',
    examples: { 'CHOOSE(2, "low", "high")': 'high' },
    min: 2,
    compile: (args, context) => (row) => {
      const value = at(args, 0)(row);
      if (value === undefined || value instanceof FormulaFailure) return value;
      const position = toWhole(value, context, 1, args.length - 1);
      return position instanceof FormulaFailure ? position : at(args, position)(row);
    },
  }),
  lazy('AND', 'condition, ...', {
    description: 'Whether every condition is true. Stops at the first that is not.',
    examples: { 'AND(1 < 2, "yes")': 'true', 'AND(FALSE, 1 / 0)': 'false' },
    min: 1,
    compile: shortCircuit(false),
  }),
  lazy('OR', 'condition, ...', {
    description: 'Whether any condition is true. Stops at the first that is.',
    examples: { 'OR(1 > 2, 2 > 1)': 'true' },
    min: 1,
    compile: shortCircuit(true),
  }),
  eager('XOR', [variadic(condition())], {
    description: 'Whether an odd number of conditions are true.',
    examples: { 'XOR(TRUE, TRUE)': 'false' },
    run: ([conditions]) => conditions.filter(Boolean).length % 2 === 1,
  }),
  eager('NOT', [condition()], {
    description: 'The opposite of a condition.',
    examples: { 'NOT(1 = 2)': 'true' },
    run: ([holds]) => !holds,
  }),
  eager('IN', [anything(), variadic(anything('option'))], {
    description: 'Whether the value equals one of the options.',
    examples: { 'IN("or", "CA", "OR", "WA")': 'true' },
    run: ([value, options], context) => {
      for (const option of options) {
        const same = equal(value ?? undefined, option ?? undefined, context);
        if (same !== false) return same;
      }
      return false;
    },
  }),
  lazy('COALESCE', 'value, ...', {
    description: 'The first value that is not blank.',
    examples: { 'COALESCE("", "none")': 'none' },
    min: 1,
    compile: (args) => (row) => {
      for (const arg of args) {
        const value = arg(row);
        if (value !== undefined) return value;
      }
      return undefined;
    },
  }),
  eager('NULLIF', [anything(), anything('other')], {
    description: 'A blank if the two are equal, else the value.',
    examples: { 'NULLIF("N/A", "n/a")': '', 'NULLIF(5, 0)': '5' },
    run: ([value, other], context) => {
      const same = equal(value ?? undefined, other ?? undefined, context);
      return same instanceof FormulaFailure ? same : same ? undefined : (value ?? undefined);
    },
  }),
  eager('BLANK', [], { description: 'A blank, as `""` is.', examples: { 'BLANK()': '' }, run: () => undefined }),
  lazy('IFERROR', 'value, fallback', {
    description: 'The value, or the fallback if it fails.',
    examples: { 'IFERROR(1 / 0, 0)': '0' },
    min: 2,
    max: 2,
    compile: (args) => (row) => {
      const value = at(args, 0)(row);
      return isCaught(value) ? at(args, 1)(row) : value;
    },
  }),
  lazy('ISERROR', 'value', {
    description: 'Whether the value fails.',
    examples: { 'ISERROR("ten" * 2)': 'true' },
    min: 1,
    max: 1,
    compile: (args) => (row) => {
      const value = at(args, 0)(row);
      return value instanceof AmbiguityFailure ? value : isCaught(value);
    },
  }),
  eager('ISBLANK', [anything()], {
    description: 'Whether the value is blank.',
    examples: { 'ISBLANK("")': 'true', 'ISBLANK(0)': 'false' },
    run: ([value]) => value === null,
  }),
  eager('ISNUMBER', [anything()], {
    description: 'Whether the value reads as a number.',
    examples: { 'ISNUMBER("12.5")': 'true', 'ISNUMBER("ten")': 'false' },
    run: readsAs(toNumber),
  }),
  eager('ISDATE', [anything()], {
    description: 'Whether the value reads as a date.',
    examples: { 'ISDATE("2025-02-30")': 'false' },
    run: readsAs(toDate),
  }),
];
