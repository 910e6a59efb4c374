import { type Issue, LadingError, type Location } from '../../core/errors.js';
import { append, at } from '../../core/lists.js';
import { looseName } from '../../core/names.js';
import { figure, quoted } from '../../core/wording.js';
import { Input } from '../../sources/input/input.js';
import { openSource } from '../../sources/open.js';
import { shownText, TypedValue } from '../../values/typed.js';
import { ParseError } from '../../values/types.js';
import { type Condition, comparable, conditionOf, order, type Scale } from './conditions.js';

const MAX_RULES = 200_000;

interface Rule {
  weight: number;

  conditions: [input: number, condition: Condition][];
  outputs: string[];
}

/** An input that a rule compares as a number or a date, and that cannot be read as one. */
interface UnreadableInput {
  input: number;
  error: ParseError;
}

/** A row's value for an input, as text or as a number or date. It is undefined where blank. */
type Inputs = (input: number, scale?: Scale) => string | ParseError | undefined;

function holds(condition: Condition, input: number, inputs: Inputs): boolean | ParseError {
  const value = inputs(input, 'scale' in condition ? condition.scale : undefined);
  if (typeof value !== 'string') return value ?? false;
  if ('oneOf' in condition) return condition.oneOf.includes(comparable(value)) !== condition.negated;
  const { scale, low, high, excludesLow, excludesHigh } = condition;
  const reaches = (a: string, b: string, strictly = false) =>
    strictly ? order(a, b, scale) > 0 : order(a, b, scale) >= 0;
  return (
    (low === undefined || reaches(value, low, excludesLow)) &&
    (high === undefined || reaches(high, value, excludesHigh))
  );
}

/** A table of rules. Of those that match a row, the one with the highest weight gives the row its outputs. */
export class Matrix {
  readonly #rules: Rule[];
  /** For each input and value, the ranks of the rules that need that value. A rule is indexed under one input at most. */
  readonly #indexes: Map<string, number[]>[];
  readonly #unindexed: number[] = [];

  private constructor(
    readonly inputs: string[],
    readonly outputs: string[],
    rules: Rule[],
  ) {
    this.#rules = rules.sort((a, b) => b.weight - a.weight);
    this.#indexes = inputs.map(() => new Map());
    const listsOf = (rule: Rule) =>
      rule.conditions.flatMap(([input, condition]) =>
        'oneOf' in condition && !condition.negated ? { input, values: condition.oneOf } : [],
      );
    const distinctValues = inputs.map(() => new Set<string>());
    for (const { input, values } of rules.flatMap(listsOf))
      for (const value of values) at(distinctValues, input).add(value);
    for (const [rank, rule] of rules.entries()) {
      const [best] = listsOf(rule).sort((a, b) => at(distinctValues, b.input).size - at(distinctValues, a.input).size);
      if (best) for (const value of best.values) append(at(this.#indexes, best.input), value, rank);
      else this.#unindexed.push(rank);
    }
  }

  /** `file` is the matrix's name in messages, and `place` is where the template refers to it. */
  static async load(path: string, file: string, place: Location): Promise<Matrix> {
    let input: Input | undefined;
    try {
      input = await Input.open(path);
      return await Matrix.#read(input, file, place);
    } catch (error) {
      if (!(error instanceof LadingError)) throw error;
      // A reader's remedy is dropped, because an import's settings apply to its data file and not to the matrix.
      throw new LadingError(
        error.issues.map((issue) =>
          issue.file ? issue : { ...place, code: 'unreadable_setting_file', message: issue.message },
        ),
      );
    } finally {
      await input?.close();
    }
  }

  static async #read(input: Input, file: string, place: Location): Promise<Matrix> {
    const source = await openSource(input, { totals: false, header: 1 });
    const issues: Issue[] = [];
    const addIssue = (line: number | undefined, message: string) =>
      issues.push({ code: 'invalid_matrix', file, line, message });
    const columns = source.headings.map((heading) => {
      const [, mark, name = '', weight = '1'] = /^(=?)\s*(.*?)\s*(?:\*\s*(.*))?$/s.exec(heading ?? '') ?? [];
      if (!/^\d+(?:\.\d{1,6})?$/.test(weight) || (mark && weight !== '1')) {
        addIssue(
          1,
          `${quoted(heading ?? '')} is malformed. An input may end in a weight, as in State*5, and an output starts with =`,
        );
      }
      // In millionths, so that sums of weights are exact.
      return { name, isOutput: mark === '=', weight: Math.round(Number(weight) * 1e6) };
    });
    const [inputs = [], outputs = []] = [false, true].map((isOutput) =>
      columns.filter((column) => column.name && column.isOutput === isOutput),
    );
    if (outputs.length === 0) addIssue(1, 'The matrix has no output. Start a heading with =, as in =Team');
    const names = outputs.map(({ name }) => looseName(name));
    for (const { name } of outputs.filter((_, i) => names.indexOf(at(names, i)) < i))
      addIssue(1, `The output ${quoted(name)} comes twice. Keep one`);

    const rules: Rule[] = [];
    for await (const { lines, cells, failures } of source.batches()) {
      for (const { line, message, skipped } of failures) if (!skipped) addIssue(line, message);
      for (const [row, line] of lines.entries()) {
        const rule: Rule = { weight: 0, conditions: [], outputs: [] };
        for (const [c, column] of columns.entries()) {
          const value = at(cells, row * columns.length + c);
          const cell = shownText(value).trim();
          if (value instanceof TypedValue && value.kind === 'error') addIssue(line, `${quoted(cell)} ${value.text}`);
          else if (outputs.includes(column)) rule.outputs.push(cell);
          else if (cell !== '') {
            const condition = column.name
              ? conditionOf(cell)
              : `${quoted(cell)} is in a column with no heading. Give the column one`;
            if (typeof condition === 'string') addIssue(line, condition);
            else rule.conditions.push([inputs.indexOf(column), condition]);
            rule.weight += column.weight;
          }
        }
        rules.push(rule);
      }
      if (rules.length > MAX_RULES)
        throw new LadingError(
          'limit_exceeded',
          `The matrix has more than ${figure(MAX_RULES)} rules, which is the limit. Use a lookup in a table`,
          place,
        );
    }
    if (issues.length > 0) throw new LadingError(issues.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
    return new Matrix(
      inputs.map(({ name }) => name),
      outputs.map(({ name }) => name),
      rules,
    );
  }

  valuesOf(output: number): string[] {
    return this.#rules.map(({ outputs }) => at(outputs, output));
  }

  /** The winning rule's outputs, if any rule matches. If an unreadable input would decide the winner, returns that input. */
  apply(inputs: Inputs): string[] | undefined | UnreadableInput {
    let best = this.#rules.length;
    let undecided: UnreadableInput | undefined;
    const tryRules = (ranks: number[] = []) => {
      for (const rank of ranks) {
        if (rank >= best) return;
        let unreadable: typeof undecided;
        const matches = at(this.#rules, rank).conditions.every(([input, condition]) => {
          const result = holds(condition, input, inputs);
          if (result instanceof ParseError) unreadable ??= { input, error: result };
          return result !== false;
        });
        if (matches) [best, undecided] = [rank, unreadable];
      }
    };
    for (const [input, index] of this.#indexes.entries()) {
      const value = index.size > 0 ? inputs(input) : undefined;
      if (typeof value === 'string') tryRules(index.get(comparable(value)));
    }
    tryRules(this.#unindexed);
    return undecided ?? this.#rules[best]?.outputs;
  }
}
